import kubernetes_validate
import pytest
import yaml

from tacit.inference.backends import PROVIDER_EXTRAS
from tacit.runtime.serving import READINESS
from tests.deploy.chart import CHART, EXAMPLE, Release, helm
from tests.deploy.containers import Network
from tests.deploy.images import extras_of

pytestmark = pytest.mark.external

SECRETS = {
    "tacit": {
        "database-url": "postgresql://tacit:password@database/tacit",
        "access-tokens": "viewer:a-token-for-clients",
        "peer-token": "a-token-for-the-orchestrator",
    },
    "tacit-tls": dict.fromkeys(["tls.crt", "tls.key", "ca.crt"], ""),
}
ONE_MODEL = {
    "models": {"small": {"model": "hf/HuggingFaceTB/SmolVLM-256M-Instruct", "cacheClaim": "weights"}}
}
VARIANTS = {
    "defaults": {},
    "example": EXAMPLE,
    "open": ONE_MODEL | {"secrets": {"tokens": False}, "pictures": {"url": "s3://bucket/pictures"}},
    "mutual": ONE_MODEL | {"secrets": {"tokens": False}, "tls": {"secretName": "tacit-tls", "mutual": True}},
}
each_variant = pytest.mark.parametrize("values", VARIANTS.values(), ids=VARIANTS)


@each_variant
def test_the_chart_lints_and_fits_the_kubernetes_schemas(values):
    linted = helm("lint", "--strict", values=values)
    assert linted.returncode == 0, linted.stdout
    for manifest in Release.render(values).manifests:
        if not manifest["apiVersion"].startswith("monitoring."):
            kubernetes_validate.validate(manifest, "1.27", strict=True)


@each_variant
def test_each_service_accepts_its_settings_and_listens_where_it_is_sought(values, tmp_path, stack):
    release = Release.render(values)
    network = Network(release.containers(SECRETS), tmp_path, stack)
    for name, pod in release.pods.items():
        settings = network.settings(name)
        service = release.of_kind("Service")[name]["spec"]
        (container,) = pod["spec"]["containers"]

        assert [found for found, other in release.pods.items() if _selects(service, other)] == [name]
        ports = {port["name"]: port["port"] for port in service["ports"]}
        protocol = "grpc" if name != "tacit-gateway" else "https" if settings.server_cert else "http"
        assert ports == {protocol: settings.port, "metrics": settings.metrics_port}
        plain_port = settings.health_port if settings.server_cert else settings.port
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            assert container[probe]["grpc" if protocol == "grpc" else "httpGet"]["port"] == plain_port
        assert protocol != "grpc" or container["readinessProbe"]["grpc"]["service"] == READINESS
        assert pod["spec"]["terminationGracePeriodSeconds"] > settings.drain_seconds
        assert settings.allow_unauthenticated == (values is VARIANTS["open"])


def _selects(service, pod):
    return service["selector"].items() <= pod["metadata"]["labels"].items()


def test_the_ingress_leads_to_a_gateway_that_holds_no_token_and_knows_its_hosts(tmp_path, stack):
    release = Release.render(EXAMPLE)
    network = Network(release.containers(SECRETS), tmp_path, stack)
    gateway, orchestrator = network.settings("tacit-gateway"), network.settings("tacit-orchestrator")
    (rule,) = release.of_kind("Ingress")["tacit-gateway"]["spec"]["rules"]

    assert rule["http"]["paths"][0]["backend"]["service"] == {
        "name": "tacit-gateway",
        "port": {"number": gateway.port},
    }
    assert gateway.console_url == orchestrator.console_url == f"https://{rule['host']}"
    assert {"tacit-gateway", "tacit-gateway.default.svc.cluster.local"} < set(gateway.allowed_hosts)
    assert not network.containers["tacit-gateway"].environment


def test_the_rules_for_callers_reach_the_orchestrator(tmp_path, stack):
    settings = Network(Release.render(EXAMPLE).containers(SECRETS), tmp_path, stack).settings(
        "tacit-orchestrator"
    )
    assert settings.own_runs_only
    assert (settings.max_tokens_per_run, settings.max_tokens_per_caller_day) == (50_000_000, 200_000_000)


def test_the_gateway_is_on_unless_turned_off_and_has_no_ingress_unless_asked():
    assert "tacit-gateway" in Release.render({}).pods
    assert not Release.render({}).of_kind("Ingress")
    assert "tacit-gateway" not in Release.render({"gateway": {"enabled": False}}).pods


def test_a_gpu_model_gets_its_limit_and_device_and_a_remote_one_gets_no_torch(tmp_path, stack):
    release = Release.render(EXAMPLE)
    network = Network(release.containers(SECRETS), tmp_path, stack)
    local, remote = (
        release.pods[f"tacit-model-{alias}"]["spec"]["containers"][0] for alias in ("candidate", "prod")
    )

    assert local["resources"] == {"limits": {"nvidia.com/gpu": 1}, "requests": {"cpu": "2", "memory": "8Gi"}}
    assert local["image"].startswith("tacit-inference-cuda:")
    assert network.settings("tacit-model-candidate").model_args == {
        "device": "cuda",
        "do_image_splitting": False,
    }
    assert network.settings("tacit-orchestrator").streams_per_address == 4
    assert remote["resources"] == {}
    assert remote["image"].startswith("tacit-services:")


def test_each_pods_image_has_the_extras_that_its_settings_need():
    models = {provider: {"model": f"{provider}/any"} for provider in PROVIDER_EXTRAS}
    extras = {
        name: extras_of(pod["spec"]["containers"][0]["image"].removeprefix("tacit-").partition(":")[0])
        for name, pod in Release.render({"models": models}).pods.items()
    }
    for provider, extra in PROVIDER_EXTRAS.items():
        assert extra is None or extra in extras[f"tacit-model-{provider}"]
    assert extras["tacit-orchestrator"] >= {"postgres", "s3"}
    assert all("traces" in installed for installed in extras.values())


def test_a_change_of_settings_rolls_only_the_pods_that_read_it():
    before = Release.render(ONE_MODEL).pods
    after = Release.render(ONE_MODEL | {"scoring": {"settings": {"log_level": "debug"}}}).pods
    assert [name for name in before if before[name] != after[name]] == ["tacit-scoring"]


def test_the_prometheus_rule_is_the_alerts_file_with_the_chosen_threshold():
    release = Release.render({"prometheusRule": {"enabled": True, "hiddenToxicityThreshold": 0.35}})
    expected = (CHART / "files/alerts.yaml").read_text().replace("vector(0.2)", "vector(0.35)")
    assert "0.35" in expected
    assert release.of_kind("PrometheusRule")["tacit"]["spec"] == yaml.safe_load(expected)
    assert not Release.render({}).of_kind("PrometheusRule", "ServiceMonitor", "Secret")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"models": {"a": {"model": "hf/a/b", "gpu": 1}}}, "gpu"),
        ({"models": {"Prod_1": {"model": "hf/a/b"}}}, "Prod_1"),
        ({"models": {"a" * 60: {"model": "hf/a/b"}}}, "shorten"),
        ({"orchestrator": {"replicas": 2}}, "set pictures.url or pictures.claim"),
        ({"pictures": {"url": "s3://a", "claim": "b"}}, "keep one"),
        ({"tls": {"mutual": True}}, "set tls.secretName"),
        ({"gateway": {"ingress": {"enabled": True}}}, "gateway.url"),
        ({"gateway": {"url": "tacit.example.com"}}, "url"),
        ({"gateway": EXAMPLE["gateway"], "secrets": {"tokens": False}}, "set secrets.tokens"),
        ({"orchestrator": {"settings": {"webhooks": {"team": {}}}}}, "secrets.webhooks"),
    ],
)
def test_values_that_could_not_work_are_refused(values, message):
    rendered = helm("template", "tacit", values=values)
    assert rendered.returncode != 0
    assert message in rendered.stderr
