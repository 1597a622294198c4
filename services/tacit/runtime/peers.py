"""Channels from one service to another."""

import grpc

from tacit.client.channels import open_channel
from tacit.runtime.errors import InvalidArgumentError
from tacit.runtime.settings import ServerSettings


def open_peer_channel(address: str, settings: ServerSettings) -> grpc.Channel:
    """A blocking channel that presents this server's credentials."""
    try:
        return open_channel(address, settings.peer_credentials())
    except ValueError as error:
        raise InvalidArgumentError(str(error)) from None
