# Uses the usual AWS credentials, or AWS_BEARER_TOKEN_BEDROCK. The name is an inference profile of the US regions.
model: bedrock/us.anthropic.claude-sonnet-5-5
model_args:
  region: us-east-1
