# Reads ANTHROPIC_API_KEY. If the vendor has retired this version, name its successor.
model: anthropic/claude-3-5-sonnet-20241022
