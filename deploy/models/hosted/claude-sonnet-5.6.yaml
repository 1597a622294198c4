# Reads ANTHROPIC_API_KEY. If the vendor has retired this version, name its successor.
model: anthropic/claude-sonnet-5-6
