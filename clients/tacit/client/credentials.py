"""What a caller presents to a server: a bearer token, a certificate, or both."""

import os
import re
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import grpc

from tacit.core.errors import DataError

# RFC 6750's alphabet. gRPC would reject other characters with an error that quotes the token.
_TOKEN = re.compile(r"[A-Za-z0-9._~+/-]+=*")
_SWITCHES = {
    "1": True,
    "true": True,
    "yes": True,
    "on": True,
    "0": False,
    "false": False,
    "no": False,
    "off": False,
}


@dataclass(frozen=True)
class Credentials:
    """Naming any TLS file turns TLS on; `tls` alone trusts the public authorities."""

    token: str | None = field(default=None, repr=False)
    tls_ca: Path | str | None = None
    tls_cert: Path | str | None = None
    tls_key: Path | str | None = None
    tls: bool = False

    def __post_init__(self) -> None:
        if self.token is not None and not is_token(self.token):
            raise DataError("a token is one word of letters, digits and . _ ~ + / - =; check what was pasted")
        if bool(self.tls_cert) != bool(self.tls_key):
            raise DataError(
                "a client certificate needs its key; give both (TACIT_TLS_CERT and TACIT_TLS_KEY)"
            )

    @classmethod
    def from_environment(cls) -> Self:
        """Read TACIT_TOKEN or TACIT_TOKEN_FILE, TACIT_TLS, TACIT_TLS_CA, TACIT_TLS_CERT and TACIT_TLS_KEY."""
        token, token_file = _variable("TACIT_TOKEN"), _variable("TACIT_TOKEN_FILE")
        if token and token_file:
            raise DataError("TACIT_TOKEN and TACIT_TOKEN_FILE are both set; unset one")
        tls = _SWITCHES.get((_variable("TACIT_TLS") or "false").lower())
        if tls is None:
            raise DataError("TACIT_TLS must be true or false")
        return cls(
            token=read_secret(Path(token_file), "TACIT_TOKEN_FILE") if token_file else token,
            tls_ca=_path("TACIT_TLS_CA"),
            tls_cert=_path("TACIT_TLS_CERT"),
            tls_key=_path("TACIT_TLS_KEY"),
            tls=tls,
        )

    def for_channel(self) -> grpc.ChannelCredentials | None:
        """None means plain text."""
        if not (self.tls or self.tls_ca or self.tls_cert):
            return None
        roots = read_authorities(Path(self.tls_ca)) if self.tls_ca else None
        if self.tls_cert and self.tls_key:
            return grpc.ssl_channel_credentials(
                roots, *read_key_pair(Path(self.tls_key), Path(self.tls_cert))
            )
        return grpc.ssl_channel_credentials(roots)


def is_token(text: str) -> bool:
    return _TOKEN.fullmatch(text) is not None


def read_secret(path: Path, setting: str) -> str:
    """Errors name the setting and not the path, which may be a token pasted in the wrong place."""
    try:
        text = path.expanduser().read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        raise DataError(f"{setting}: {error.strerror}; name a readable file") from None
    except UnicodeDecodeError:
        raise DataError(f"{setting}: the file is not UTF-8 text; save it as UTF-8") from None
    if not text:
        raise DataError(f"{setting}: the file is empty; put a token in it")
    return text


def read_authorities(path: Path) -> bytes:
    """gRPC accepts any bytes here and fails later without a reason, so OpenSSL checks them first."""
    pem = _read_pem(path)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path.expanduser())
    except ssl.SSLError:
        raise DataError(f"{path}: holds no certificate; name the authority's certificate, in PEM") from None
    return pem


def read_key_pair(key: Path, certificate: Path) -> tuple[bytes, bytes]:
    """The key and its certificate chain, checked against each other."""

    def refuse_passphrase() -> str:
        raise DataError(f"{key}: the key has a passphrase; remove it with `openssl pkey`")

    pair = _read_pem(key), _read_pem(certificate)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(
            certificate.expanduser(), key.expanduser(), refuse_passphrase
        )
    except ssl.SSLError:
        raise DataError(
            f"{certificate} and {key} are not a certificate and its key; name a matching pair, in PEM"
        ) from None
    return pair


def _read_pem(path: Path) -> bytes:
    if "-----BEGIN" in str(path):
        raise DataError("a TLS setting holds PEM text; put the text in a file and give the file's path")
    try:
        return path.expanduser().read_bytes()
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}; name a readable PEM file") from None


def _variable(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None


def _path(name: str) -> Path | None:
    return Path(value) if (value := _variable(name)) else None
