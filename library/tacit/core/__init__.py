"""The values that every part of Tacit shares: items, settings, messages, answers and reports."""
