# Reads OPENAI_API_KEY. If the vendor has retired this version, name its successor.
model: openai/gpt-4o-2024-08-06
