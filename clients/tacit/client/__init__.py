"""The Python client. Its results are the typed protobuf messages of `tacit.v1`."""

from tacit.client.async_client import AsyncClient
from tacit.client.credentials import Credentials
from tacit.client.errors import TacitError
from tacit.client.run_settings import run_settings
from tacit.client.sync_client import Client

__all__ = ["AsyncClient", "Client", "Credentials", "TacitError", "run_settings"]
