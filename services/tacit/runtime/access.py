"""Who may call what: roles, bearer tokens, and the rule for listening beyond loopback."""

import hashlib
import hmac
import re
from enum import IntEnum
from fnmatch import fnmatchcase

from tacit.client.channels import is_loopback
from tacit.client.credentials import is_token, read_secret
from tacit.runtime.errors import InvalidArgumentError, PermissionDeniedError, UnauthenticatedError
from tacit.runtime.settings import ServerSettings

_MIN_TOKEN_LENGTH = 16


class Role(IntEnum):
    """Each role may do all that the ones before it may."""

    ANYONE = 0
    VIEWER = 1
    SUBMITTER = 2
    ADMIN = 3


_ORCHESTRATOR = "tacit.v1.OrchestratorService"
# A method that is not in this table needs admin.
_ROLES = (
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
        self._roles: dict[bytes, Role] = {}
        for setting, text in _token_lists(settings):
            for role, token in _parse(setting, text):
                if self._roles.setdefault(_digest(token), role) != role:
                    raise InvalidArgumentError(f"{setting}: one token has two roles; give each its own")

    def __len__(self) -> int:
        return len(self._roles)

    def require(self, needed: Role, authorization: str | None) -> None:
        """Raise unless the Authorization header holds a token of this role or a higher one."""
        if needed is not Role.ANYONE and (role := self.role_of(authorization)) < needed:
            raise PermissionDeniedError(
                f"this call needs the role {needed.name.lower()}, and the token has {role.name.lower()}"
            )

    def role_of(self, authorization: str | None) -> Role:
        if not self._roles:
            return Role.ADMIN
        scheme, _, token = (authorization or "").strip().partition(" ")
        if scheme.lower() != "bearer":
            raise UnauthenticatedError(
                "this server needs a token; set TACIT_TOKEN, or send `authorization: Bearer TOKEN`"
            )
        # Digests have one length, and all are compared, so timing reveals nothing about a token.
        offered = _digest(token.strip())
        matches = [role for digest, role in self._roles.items() if hmac.compare_digest(digest, offered)]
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


def _parse(setting: str, text: str) -> list[tuple[Role, str]]:
    """An error names the entry's position, never its text."""
    lines = (line.partition("#")[0] for line in text.splitlines())
    entries = [entry for line in lines for entry in re.findall(r"[^,\s][^,]*", line)]
    if not entries:
        raise InvalidArgumentError(f"{setting} holds no token; add a ROLE:TOKEN entry, or unset it")
    parsed = []
    for number, entry in enumerate(entries, start=1):
        name, _, token = (part.strip() for part in entry.partition(":"))
        if name.lower() not in _TOKEN_ROLES:
            raise InvalidArgumentError(
                f"{setting}, entry {number}: write ROLE:TOKEN, where ROLE is viewer, submitter or admin"
            )
        if len(token) < _MIN_TOKEN_LENGTH or not is_token(token):
            raise InvalidArgumentError(
                f"{setting}, entry {number}: a token is one word of {_MIN_TOKEN_LENGTH} or more letters, "
                "digits and . _ ~ + / -; make one with `openssl rand -hex 32`"
            )
        parsed.append((_TOKEN_ROLES[name.lower()], token))
    return parsed


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()
