import pytest
from cryptography.hazmat.primitives import serialization

from tacit.client.credentials import Credentials
from tacit.runtime.settings import ServerSettings

SECRET = "0123456789abcdef"


def test_the_environment_is_read_and_the_token_hidden(monkeypatch, tmp_path, certificates):
    assert Credentials.from_environment() == Credentials()
    (tmp_path / "token").write_text(f"{SECRET}\n")
    monkeypatch.setenv("TACIT_TOKEN", "")
    monkeypatch.setenv("TACIT_TOKEN_FILE", str(tmp_path / "token"))
    for name in ("ca", "cert", "key"):
        monkeypatch.setenv(f"TACIT_TLS_{name.upper()}", str(getattr(certificates, name)))

    assert Credentials.from_environment() == certificates.credentials(SECRET)
    assert SECRET not in repr(Credentials.from_environment())
    # A shell set up for a shared server does not change an embedded one.
    assert not ServerSettings().model_fields_set


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"TACIT_TOKEN": SECRET, "TACIT_TOKEN_FILE": "token"}, "both set"),
        ({"TACIT_TOKEN_FILE": SECRET}, "TACIT_TOKEN_FILE: No such file"),
        ({"TACIT_TOKEN": f"Bearer {SECRET}"}, "one word"),
        ({"TACIT_TLS": "maybe"}, "true or false"),
        ({"TACIT_TLS_CERT": "cert.pem"}, "needs its key"),
        ({"TACIT_TLS_CA": "missing.pem"}, "missing.pem: No such file"),
        ({"TACIT_TLS_CERT": "cert.pem", "TACIT_TLS_KEY": f"-----BEGIN KEY-----{SECRET}"}, "holds PEM text"),
    ],
)
def test_a_wrong_variable_is_explained(monkeypatch, variables, message):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(ValueError, match=message) as raised:
        Credentials.from_environment().for_channel()
    assert SECRET not in str(raised.value)


def test_wrong_tls_files_are_explained(certificates, other_certificates, tmp_path):
    locked = tmp_path / "locked.pem"
    locked.write_bytes(
        serialization.load_pem_private_key(certificates.key.read_bytes(), None).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.BestAvailableEncryption(b"passphrase"),
        )
    )
    for credentials, message in [
        (Credentials(tls_ca=certificates.key), "holds no certificate"),
        (Credentials(tls_cert=certificates.cert, tls_key=other_certificates.key), "matching pair"),
        (Credentials(tls_cert=certificates.key, tls_key=certificates.cert), "matching pair"),
        (Credentials(tls_cert=certificates.cert, tls_key=locked), "has a passphrase"),
    ]:
        with pytest.raises(ValueError, match=message):
            credentials.for_channel()
