"""What a run will ask."""
