# Reads OPENAI_API_KEY. If the vendor has retired this version, name its successor.
model: responses/gpt-6.2-sol
