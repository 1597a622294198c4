"""Data sets: their files, layouts, pictures, shots and samples."""
