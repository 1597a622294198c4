"""The run folder, pages, Markdown and exports. docs/reports.md describes them."""
