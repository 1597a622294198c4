"""The tacit.v1 gRPC API. `make stubs` generates the modules from the .proto files beside them."""
