"""MinIO, an S3-compatible server, on loopback."""

import os
import secrets
import signal
from contextlib import contextmanager

import fsspec
import httpx
import pytest

from tests.support.programs import Program, find_program, free_port


@contextmanager
def running_minio(folder):
    """Yields a bucket's URL. This process and those that it starts find the server by AWS_* variables."""
    address, key = f"127.0.0.1:{free_port()}", secrets.token_hex(16)
    settings = {"ROOT_USER": "tacit", "ROOT_PASSWORD": key, "BROWSER": "off", "UPDATE": "off"}
    server = Program(
        [find_program("minio"), "server", "--quiet", "--address", address, folder / "data"],
        folder / "minio.log",
        env={"HOME": str(folder), "PATH": os.defpath} | {f"MINIO_{k}": v for k, v in settings.items()},
    )
    variables = {
        "AWS_ENDPOINT_URL": f"http://{address}",
        "AWS_ACCESS_KEY_ID": "tacit",
        "AWS_SECRET_ACCESS_KEY": key,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "no_proxy": "127.0.0.1",
    }
    try:
        server.wait_until(lambda: _is_ready(address), "MinIO")
        with pytest.MonkeyPatch.context() as patch:
            for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
                patch.delenv(name)
            for name, value in variables.items():
                patch.setenv(name, value)
            fsspec.filesystem("s3", skip_instance_cache=True).mkdir("tacit")
            yield "s3://tacit"
    finally:
        server.stop(signal.SIGKILL)


def _is_ready(address):
    try:
        return httpx.get(f"http://{address}/minio/health/cluster", trust_env=False, verify=False).is_success
    except httpx.TransportError:
        return False
