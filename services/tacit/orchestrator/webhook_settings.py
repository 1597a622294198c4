"""The settings of notices. Only the operator gives them, so no client can make the server open a URL."""

import base64
import re
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    HttpUrl,
    SecretStr,
    field_validator,
    model_validator,
)

_MIN_KEY_BYTES = 24
_MAKE_SECRET = 'make one with: echo "whsec_$(openssl rand -base64 32)"'


def _http_url(text: str) -> HttpUrl:
    try:
        if not re.search(r"\s", text):
            return HttpUrl(text)
    except ValueError:
        pass
    raise ValueError("give one whole URL that starts with https:// or http://")


def _console_url(text: str) -> str:
    url = _http_url(text.strip())
    if url.username or url.password or url.query or url.fragment:
        raise ValueError("goes into every notice, so give it with no login, ? or #")
    return f"{url}".rstrip("/")


ConsoleUrl = Annotated[str, AfterValidator(_console_url)]


class Webhook(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    url: SecretStr
    """A secret too: for Slack and its like, the URL is the only credential."""
    secret: SecretStr | None = None
    """Signs each post: `whsec_` and 24 or more random bytes in base64."""
    format: Literal["json", "slack"] = "json"

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: SecretStr) -> SecretStr:
        return SecretStr(str(_http_url(url.get_secret_value().strip())))

    @model_validator(mode="after")
    def _check_secret(self) -> Self:
        if self.secret is None and self.format == "json":
            raise ValueError(f"needs a secret to sign with, or `format: slack`; {_MAKE_SECRET}")
        if self.secret is not None and len(self.key) < _MIN_KEY_BYTES:
            raise ValueError(f"its secret is not {_MIN_KEY_BYTES} or more bytes in base64; {_MAKE_SECRET}")
        return self

    @property
    def key(self) -> bytes:
        """Empty without a readable secret."""
        text = self.secret.get_secret_value().strip().removeprefix("whsec_") if self.secret else ""
        try:
            return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
        except ValueError:
            return b""
