"""The inference service: one model behind gRPC."""
