"""A scripted Vertex AI server, which also hands out the tokens of a service account."""

import json
import os
import tempfile
from functools import cache
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth.compute_engine import _metadata

from tests.support.hosted_gemini import GeminiServer
from tests.support.hosted_server import Failure, Raw


@cache
def _private_key():
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return rsa.generate_private_key(65537, 2048).private_bytes(*form).decode()


class VertexServer(GeminiServer):
    provider = "vertex"
    key_variable = "GOOGLE_OAUTH_ACCESS_TOKEN"
    wrong_key = Failure(401, "Request had invalid authentication credentials.")
    too_long = Failure(
        400,
        "The input token count is 40000 but model only supports up to 32768.",
    )
    version = "v1beta1"
    parent = "projects/scripted-project/locations/global/"
    models = f"{parent}publishers/google/models/"
    # Google answers with the project's number.
    cache_parent = "projects/123/locations/global/"
    token_seconds = 3600

    def environment(self):
        self.tokens = []
        folder = self.cleanup.enter_context(tempfile.TemporaryDirectory())
        account = {
            "type": "service_account",
            "project_id": "scripted-project",
            "client_email": "tester@scripted.test",
            "private_key": _private_key(),
            "token_uri": f"{self.base_url}/token",
        }
        Path(folder, "key.json").write_text(json.dumps(account))
        # google-auth reads NO_GCE_CHECK only when it is imported.
        self.patch.setattr(_metadata, "_NO_GCE_CHECK", True)
        return dict.fromkeys(name for name in os.environ if name.startswith(("GOOGLE_", "GCLOUD_"))) | {
            "NO_GCE_CHECK": "true",
            "GOOGLE_CLOUD_PROJECT": "scripted-project",
            "CLOUDSDK_CONFIG": folder,
            "GOOGLE_APPLICATION_CREDENTIALS": f"{folder}/key.json",
            "no_proxy": "127.0.0.1",
        }

    def key_in(self, headers):
        return headers.get("authorization", "").partition("Bearer ")[2]

    def handle(self, method, path, headers, content):
        if path == "/token" and not self.token_seconds:
            return Raw(400, {"error": "invalid_grant", "error_description": "Invalid JWT Signature."})
        if path == "/token":
            self.tokens.append(f"ya29.s3cret-token-{len(self.tokens)}")
            return Raw(200, {"access_token": self.tokens[-1], "expires_in": self.token_seconds})
        if not self.key_in(headers):
            return Raw(401, self.error_body(self.wrong_key))
        return super().handle(method, path, headers, content)
