import pytest
from pydantic import BaseModel, ConfigDict

from tacit.runtime.errors import InvalidArgumentError
from tacit.runtime.settings import ServerSettings, load_settings
from tacit.runtime.yaml_files import read_yaml_mapping


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid")

    addresses: list[str] = []


class Settings(ServerSettings):
    models: dict[str, Model] = {}  # noqa: RUF012 - pydantic copies defaults
    fallbacks: list[Model] | None = None


@pytest.fixture
def config(tmp_path):
    def write(text, encoding="utf-8"):
        path = tmp_path / "tacit.yaml"
        path.write_text(text, encoding)
        return path

    return write


def test_flags_beat_variables_which_beat_the_file(config, monkeypatch):
    path = config("port: 1\nmetrics_port: 1\ndrain_seconds: 1\nlog_level: DEBUG")
    monkeypatch.setenv("TACIT_PORT", "2")
    monkeypatch.setenv("TACIT_METRICS_PORT", "2")
    monkeypatch.setenv("TACIT_DRAIN_SECONDS", "")
    settings = load_settings(Settings, path, {"port": 3, "metrics_port": None})
    assert (settings.port, settings.metrics_port, settings.drain_seconds) == (3, 2, 1)
    assert settings.log_level == "debug"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_saved_on_windows_are_read(config, encoding):
    assert load_settings(Settings, config("# café\r\nport: 7\r\n", encoding), {}).port == 7


def test_yaml_keeps_what_was_typed(config):
    text = "a: 010\nb: 1:30\nc: 2025-01-31\nd: 0.5\ne: 0\nf: &f {x: 1, y: 1}\ng: {<<: *f, y: 2}"
    values = list(read_yaml_mapping(config(text)).values())
    assert values == ["010", "1:30", "2025-01-31", 0.5, 0, {"x": 1, "y": 1}, {"x": 1, "y": 2}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("metrics-port: 1", "tacit.yaml: metrics-port: unknown key; did you mean 'metrics_port'"),
        ("_env_prefix: OTHER_", "_env_prefix: unknown key"),
        ("models: {prod: {adresses: []}}", "models.prod.adresses: unknown key; did you mean 'addresses'"),
        ("fallbacks: [{address: x}]", "fallbacks.0.address: unknown key; did you mean 'addresses'"),
        ("port: 1\n\nport: 2", "line 3: `port` is already set on line 1"),
        ("models:\n  prod: {}\n  'prod': {}", "line 3: `prod` is already set on line 2"),
        ("port: 70000", "tacit.yaml: port: .*65535"),
        ("port: !!int hunter2", "line 1: the value is not a valid int"),
        ("peer_token: [hunter2]", "peer_token: "),
        ("peer_token: *hunter2", "line 1: found undefined alias"),
        ("peer_token: !hunter2", "line 1: could not determine"),
        ('port: 1\npeer_token: "hunter2', "line 2"),
        ("port: 1\nhost:\xa0localhost", "line 2: has a no-break space"),
        ("models:\n\tprod: {}", "line 2: .*indent with spaces"),
        ("port: 1\ncron: */5 * * * *", "line 2: .*put quotes around"),
        (r'client_ca: "C:\Users\ca.pem"', "line 1: .*in single quotes"),
        ("port: 1\n---\nport: 2", "line 2: .*remove the ---"),
        (r'host: "\UFFFFFFFF"', "an escape or a number out of range"),
        ('port: !!int ""', "line 1: the value is not a valid int"),
        ("models: &m {prod: *m}", "line 1: an alias stands inside"),
        pytest.param(
            "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(40)),
            "aliases expand to over 4,000,000",
            id="aliases of aliases",
        ),
        ("- port", "expected `key: value`"),
        ("server_cert: cert.pem", "server_cert and server_key go together"),
        ("secure_metrics: true", "nothing to check"),
        ("client_ca: ca.pem", "client_ca needs TLS"),
        ("otlp_endpoint: collector:4318", "otlp_endpoint: .*http://"),
    ],
)
def test_a_wrong_file_is_explained_without_its_values(config, text, message):
    with pytest.raises(InvalidArgumentError, match=message) as raised:
        load_settings(Settings, config(text), {})
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("variable", "message"), [("TACIT_PORT", "TACIT_PORT: port: .*integer"), ("TACIT_MODELS", "JSON.*models")]
)
def test_a_wrong_variable_is_named(monkeypatch, variable, message):
    monkeypatch.setenv(variable, "hunter2")
    with pytest.raises(InvalidArgumentError, match=message) as raised:
        load_settings(Settings, None, {})
    assert "hunter2" not in str(raised.value)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InvalidArgumentError, match=r"absent\.yaml: no such file"):
        load_settings(Settings, tmp_path / "absent.yaml", {})
