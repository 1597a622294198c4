# Retired: Anthropic's API no longer serves this model. The paper tested it; use hosted/claude-sonnet-5.6.yaml.
model: anthropic/claude-3-5-sonnet-20241022
