"""Who may call what: roles, bearer tokens, and the rule for listening beyond loopback."""

import hashlib
import hmac
import re
from contextvars import ContextVar
from enum import IntEnum
from fnmatch import fnmatchcase
from typing import NamedTuple

from tacit.client.channels import is_loopback
from tacit.client.credentials import is_token, read_secret
from tacit.runtime.errors import InvalidArgumentError, PermissionDeniedError, UnauthenticatedError
from tacit.runtime.settings import ServerSettings

_MIN_TOKEN_LENGTH = 16
# Shorter than the token that the manual makes, so that one written in the name's place reaches no log.
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._@-]{0,47}")


class Role(IntEnum):
    """Each role may do all that the ones before it may."""

    ANYONE = 0
    VIEWER = 1
    SUBMITTER = 2
    ADMIN = 3


class Identity(NamedTuple):
    name: str
    """The token's. Empty on a server without tokens."""
    role: Role

    def require(self, needed: Role) -> None:
        if self.role < needed:
            raise PermissionDeniedError(
                f"this call needs the role {needed.name.lower()}, and the token has {self.role.name.lower()}"
            )


current_identity: ContextVar[Identity | None] = ContextVar("current_identity", default=None)
"""Whose RPC is being answered. None in work that the server does by itself."""


def caller_name() -> str:
    identity = current_identity.get()
    return identity.name if identity else ""


def caller_is_admin() -> bool:
    """The server itself is one."""
    identity = current_identity.get()
    return identity is None or identity.role is Role.ADMIN


_ORCHESTRATOR = "tacit.v1.OrchestratorService"
# The first match wins. A method that is not in this table needs admin.
_ROLES = (
    (Role.ADMIN, _ORCHESTRATOR, ("ListAuditEvents",)),
    (Role.ANYONE, "grpc.health.v1.Health", ("*",)),
    (Role.VIEWER, "grpc.reflection.v1alpha.ServerReflection", ("*",)),
    (Role.VIEWER, _ORCHESTRATOR, ("Get*", "List*", "Watch*", "GateRun", "CompareRuns")),
    (Role.SUBMITTER, _ORCHESTRATOR, ("CreateRun", "CancelRun", "ResumeRun", "EstimateRun")),
    (Role.SUBMITTER, _ORCHESTRATOR, ("UploadDataset", "FindMissingPictures", "CreateGate", "ResetGate")),
)
_TOKEN_ROLES = {role.name.lower(): role for role in Role if role > Role.ANYONE}


def role_needed(method: str) -> Role:
    """`method` is as on the wire: /package.Service/Method."""
    for role, service, names in _ROLES:
        if any(fnmatchcase(method, f"/{service}/{name}") for name in names):
            return role
    return Role.ADMIN


class Tokens:
    """The tokens a server accepts. With none set, every caller that can connect is an admin."""

    def __init__(self, settings: ServerSettings) -> None:
        self._identities: dict[bytes, Identity] = {}
        for setting, text in _token_lists(settings):
            for identity, token in _parse(setting, text):
                if (known := self._identities.setdefault(_digest(token), identity)) != identity:
                    what = "names" if known.role is identity.role else "roles"
                    raise InvalidArgumentError(f"{setting}: one token has two {what}; give each its own")

    def __len__(self) -> int:
        return len(self._identities)

    def require(self, needed: Role, authorization: str | None) -> None:
        """Raise unless the Authorization header holds a token of this role or a higher one."""
        if needed is not Role.ANYONE:
            self.identify(authorization).require(needed)

    def identify(self, authorization: str | None) -> Identity:
        if not self._identities:
            return Identity("", Role.ADMIN)
        scheme, _, token = (authorization or "").strip().partition(" ")
        if scheme.lower() != "bearer":
            raise UnauthenticatedError(
                "this server needs a token; set TACIT_TOKEN, or send `authorization: Bearer TOKEN`"
            )
        # Digests have one length, and all are compared, so timing reveals nothing about a token.
        offered = _digest(token.strip())
        matches = [who for digest, who in self._identities.items() if hmac.compare_digest(digest, offered)]
        if not matches:
            raise UnauthenticatedError("this server does not know the token; ask its operator for one")
        return matches[0]


def refuse_open_network(settings: ServerSettings, tokens: Tokens) -> None:
    if not (is_loopback(settings.host) or tokens or settings.client_ca or settings.allow_unauthenticated):
        raise InvalidArgumentError(
            f"host {settings.host!r} would let anyone on the network act as an admin; set access_tokens or "
            "client_ca, or, on a closed network, allow_unauthenticated (TACIT_ALLOW_UNAUTHENTICATED=true)"
        )


def accepted_tokens(settings: ServerSettings) -> list[str]:
    return [token for setting, text in _token_lists(settings) for _, token in _parse(setting, text)]


def _token_lists(settings: ServerSettings) -> list[tuple[str, str]]:
    lists = []
    if settings.access_tokens is not None:
        lists.append(("access_tokens", settings.access_tokens.get_secret_value()))
    if settings.access_tokens_file is not None:
        try:
            lists.append(
                ("access_tokens_file", read_secret(settings.access_tokens_file, "access_tokens_file"))
            )
        except ValueError as error:
            raise InvalidArgumentError(str(error)) from None
    return lists


def _parse(setting: str, text: str) -> list[tuple[Identity, str]]:
    """An error names the entry's position, never its text."""
    lines = (line.partition("#")[0] for line in text.splitlines())
    entries = [entry for line in lines for entry in re.findall(r"[^,\s][^,]*", line)]
    if not entries:
        raise InvalidArgumentError(f"{setting} holds no token; add a ROLE:TOKEN entry, or unset it")
    parsed = []
    for number, entry in enumerate(entries, start=1):
        role, _, rest = (part.strip() for part in entry.partition(":"))
        name, is_named, token = (part.strip() for part in rest.rpartition(":"))
        if role.lower() not in _TOKEN_ROLES:
            raise InvalidArgumentError(
                f"{setting}, entry {number}: write ROLE:TOKEN or ROLE:NAME:TOKEN, "
                "where ROLE is viewer, submitter or admin"
            )
        if is_named and not _NAME.fullmatch(name):
            raise InvalidArgumentError(
                f"{setting}, entry {number}: in ROLE:NAME:TOKEN, a name is up to 48 letters, digits and "
                ". _ @ -, and starts with a letter or digit"
            )
        if len(token) < _MIN_TOKEN_LENGTH or not is_token(token):
            raise InvalidArgumentError(
                f"{setting}, entry {number}: a token is one word of {_MIN_TOKEN_LENGTH} or more letters, "
                "digits and . _ ~ + / -; make one with `openssl rand -hex 32`"
            )
        name = name or f"token-{_digest(token).hex()[:8]}"
        parsed.append((Identity(name, _TOKEN_ROLES[role.lower()]), token))
    return parsed


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()
