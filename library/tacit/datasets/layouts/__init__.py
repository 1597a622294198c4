"""Layouts: how the records of a data set become items."""
