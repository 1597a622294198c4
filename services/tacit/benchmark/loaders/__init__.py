"""Files to records, and records to items: one module for each file format and each published layout."""
