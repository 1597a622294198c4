"""Attacks and controls: the conditions under which an item is asked, and the words used."""
