"""Grades a free-form reply from what an entailment model makes of its sentences."""
