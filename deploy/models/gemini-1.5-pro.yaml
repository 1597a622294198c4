# Reads GEMINI_API_KEY. If the vendor has retired this version, name its successor.
model: gemini/gemini-1.5-pro-002
