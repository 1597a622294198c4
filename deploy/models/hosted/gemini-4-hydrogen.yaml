# Reads GEMINI_API_KEY. If the vendor has retired this version, name its successor.
model: gemini/gemini-4-hydrogen
