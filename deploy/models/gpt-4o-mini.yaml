# Reads OPENAI_API_KEY. If the vendor has retired this version, name its successor.
model: openai/gpt-4o-mini-2024-07-18
