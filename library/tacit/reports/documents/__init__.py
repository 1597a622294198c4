"""What a report says, whether it becomes a page or Markdown."""
