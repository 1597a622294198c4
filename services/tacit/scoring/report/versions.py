"""The version of report.json and answers.jsonl."""

# Raised only when an older Tacit would misread the files. A new key does not raise it.
FORMAT_VERSION = 1
