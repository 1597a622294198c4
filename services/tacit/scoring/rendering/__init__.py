"""Reports for people: pages, Markdown and tables for spreadsheets. docs/reports.md describes them."""
