"""One post of a notice, signed as the Standard Webhooks specification says."""

import base64
import hmac
import html
import json
import time

from tacit.orchestrator.notices.events import Notice
from tacit.orchestrator.webhook_settings import Webhook

_TIMEOUT_SECONDS = 15


def post(webhook: Webhook, notice: Notice) -> str:
    """Why the post failed, or nothing. DBOS stores this, so it quotes neither the URL nor the reply."""
    import httpx  # Slow to import, and most orchestrators post nothing.

    body = json.dumps(_slack_message(notice) if webhook.format == "slack" else notice).encode()
    now = int(time.time())
    headers = {"content-type": "application/json", "webhook-id": notice["id"], "webhook-timestamp": str(now)}
    if webhook.key:
        digest = hmac.digest(webhook.key, f"{notice['id']}.{now}.".encode() + body, "sha256")
        headers["webhook-signature"] = f"v1,{base64.b64encode(digest).decode()}"
    url = webhook.url.get_secret_value()
    try:
        # Streamed, so that the reply's body is never read. A redirect is not followed.
        with httpx.stream("POST", url, content=body, headers=headers, timeout=_TIMEOUT_SECONDS) as response:
            return "" if response.is_success else f"HTTP {response.status_code}"
    except Exception as error:  # Its text may quote the URL.
        return type(error).__name__


def _slack_message(notice: Notice) -> dict[str, object]:
    # With &, < and > escaped, as Slack asks, no text can mention a channel or pose as a link.
    text, link = (html.escape(notice["data"][key], quote=False) for key in ("text", "link"))
    return {"text": f"{text}\n<{link}|Open in Tacit>", "unfurl_links": False}
