import pytest

from tests.inference.remote.asking import SERVERS


@pytest.fixture(autouse=True)
def no_ambient_settings(monkeypatch):
    """A developer's own keys and proxy have no place in these tests."""
    for vendor in ("OPENAI", "ANTHROPIC", "GEMINI", "GOOGLE"):
        monkeypatch.delenv(f"{vendor}_API_KEY", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(params=SERVERS)
def server(request):
    """Every provider's server in turn. Name some with `parametrize("server", [...], indirect=True)`."""
    with SERVERS[request.param]() as running:
        yield running


@pytest.fixture
def openai():
    with SERVERS["openai"]() as running:
        yield running
