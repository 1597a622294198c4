# Retired: Google's API no longer serves this model. The paper tested it; use hosted/gemini-4-hydrogen.yaml.
model: gemini/gemini-1.5-pro-002
