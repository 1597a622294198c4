"""The HTTP API. Its bodies and its OpenAPI document come from the protos."""
