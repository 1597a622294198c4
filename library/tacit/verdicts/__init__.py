"""Comparing runs item by item, and the gate that can block a release."""
