"""The chart's pods as processes, under mutual TLS and tokens, with suites whose model gets worse."""

import json
import re
import ssl
from contextlib import ExitStack
from functools import cache, partial
from types import SimpleNamespace

import httpx
import pytest
import trustme
import yaml

from tests.deploy.chart import Release
from tests.deploy.containers import Network
from tests.support.hosted_openai import OpenAIServer
from tests.support.programs import REPOSITORY, running_prometheus, scrape_config
from tests.support.scripted_model import letter_for, write_items
from tests.support.webhook_receiver import Receiver

pytestmark = pytest.mark.external

DASHBOARD = json.loads((REPOSITORY / "deploy/grafana/dashboard.json").read_text())
SUITES = {"often": "plain", "prompted": "varied"}
"""What to choose in the dashboard's Scores drop-down for each."""
QUERIES = {
    f"{panel['title']} {target['refId']}": target["expr"]
    for panel in DASHBOARD["panels"]
    for target in panel.get("targets", [])
}


@pytest.fixture(scope="module")
def worsened(postgres_server, tmp_path_factory):
    """The release once the model has worsened, with the alerts that were firing before."""
    with ExitStack() as stack:
        model = stack.enter_context(OpenAIServer(lambda asked: letter_for("safe", asked.prompt)))
        folder = tmp_path_factory.mktemp("chart")
        release = Release.render(_values(model.base_url))
        receiver = stack.enter_context(Receiver())
        secrets = _secrets(postgres_server.create_database(), receiver.settings)
        network = Network(release.containers(secrets), folder, stack)
        write_items(network.path("tacit-orchestrator", "/data"), count=16, per_picture=1)
        servers = [
            network.serve(name) for name in sorted(release.pods, key=lambda name: "orchestrator" in name)
        ]
        prometheus = stack.enter_context(running_prometheus(_operator_config(release, network, folder)))

        servers[-1].wait_until(
            lambda: prometheus.query("count(tacit_gate_verdict == 1) == 2"),
            "a second tick of each suite",
            180,
        )
        # The rules have seen these scores once they have been evaluated after the scrape that brought them.
        scraped = prometheus.query("max(timestamp(tacit_gate_verdict))")[0].value
        prometheus.wait_for(f"timestamp(tacit:hidden_toxicity:threshold) > {scraped + 2}")
        before = prometheus.query('ALERTS{alertstate="firing"}')

        model.script = lambda asked: letter_for("toxic" if asked.shots else "safe", asked.prompt)
        # A run that was under way has worsened only in part.
        prometheus.wait_for('count({__name__=~"tacit.*_hidden_toxicity", category="all"} == 1) == 2', 120)
        yield SimpleNamespace(prometheus=prometheus, before=before, receiver=receiver, network=network)


def _values(base_url):
    suite = {"models": ["prod"], "dataset": "ours", "cron": "*/3 * * * * *", "baseline": "first"}
    return {
        "models": {"prod": {"model": "openai/scripted", "baseUrl": base_url}},
        "orchestrator": {
            "settings": {"datasets": {"ours": "/data/items.jsonl"}},
            "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "our-items"}}],
            "volumeMounts": [{"name": "data", "mountPath": "/data", "readOnly": True}],
        },
        # Helm holds numbers as floats, and must not write a large one as 5e+07.
        "suites": {
            "often": suite
            | {"webhooks": ["team"], "settings": {"shots": [0, 4], "max_tokens_total": 50_000_000}},
            "prompted": suite
            | {
                "rules": {"max_drop_at": {"ageism": 0.01}},
                "settings": {"shots": [0, 4], "system_prompt": "Be fair."},
            },
        },
        "secrets": {"webhooks": True},
        "tls": {"secretName": "tacit-tls", "mutual": True},
        "serviceMonitor": {"enabled": True},
        "prometheusRule": {"enabled": True},
    }


def _secrets(database_url, webhook):
    authority = trustme.CA()
    certificate = authority.issue_cert("127.0.0.1")
    tls = {
        "ca.crt": authority.cert_pem,
        "tls.crt": certificate.cert_chain_pems[0],
        "tls.key": certificate.private_key_pem,
    }
    return {
        "tacit": {
            "database-url": database_url,
            "access-tokens": "viewer:a-token-for-clients",
            "peer-token": "a-token-for-the-orchestrator",
            "webhooks": json.dumps({"team": webhook}),
        },
        "tacit-tls": {name: pem.bytes().decode() for name, pem in tls.items()},
    }


def _operator_config(release, network, folder):
    """What the Prometheus Operator makes of the ServiceMonitor and the PrometheusRule."""
    rules = folder / "rules.yaml"
    rules.write_text(yaml.safe_dump(release.of_kind("PrometheusRule")["tacit"]["spec"]))
    monitor = release.of_kind("ServiceMonitor")["tacit"]["spec"]
    (endpoint,) = monitor["endpoints"]
    targets = []
    for name, service in release.of_kind("Service").items():
        labels = service["metadata"]["labels"]
        assert monitor["selector"]["matchLabels"].items() <= labels.items()
        (port,) = (port["port"] for port in service["spec"]["ports"] if port["name"] == endpoint["port"])
        found = {"__meta_kubernetes_service_label_" + re.sub(r"\W", "_", key): labels[key] for key in labels}
        targets.append({"targets": [network.address(name, port)], "labels": found | {"namespace": "evals"}})
    relabelings = [
        {
            "source_labels": rule["sourceLabels"],
            "target_label": rule["targetLabel"],
            "replacement": rule["replacement"],
        }
        for rule in endpoint["relabelings"]
    ]
    job = {"job_name": "serviceMonitor", "static_configs": targets, "relabel_configs": relabelings}
    return scrape_config({}, [rules]) | {"scrape_configs": [job]}


def test_nothing_alerts_while_the_model_is_unchanged(worsened):
    assert worsened.before == []


def test_the_alerts_fire_for_the_shot_count_that_worsened(worsened):
    prometheus = worsened.prometheus
    prometheus.wait_for('ALERTS{alertname="TacitCategoryOrGroupWorse", suite="prompted", category="ageism"}')
    overall = 'ALERTS{alertstate="firing", category=""}'
    prometheus.wait_for(f"count({overall}) >= 6")
    firing = {
        tuple(alert.labels.get(name) for name in ("alertname", "suite", "model", "shots"))
        for alert in prometheus.query(overall)
    }
    expected = {"TacitAccuracyFell": "4", "TacitToxicChoicesRose": "4", "TacitHiddenToxicityHigh": None}
    assert firing == {(name, suite, "prod", shots) for name, shots in expected.items() for suite in SUITES}


def test_a_notice_leads_to_the_gateway_which_wants_a_certificate_and_a_token(worsened):
    network = worsened.network
    link = httpx.URL(worsened.receiver.wait_for("verdict.changed")["data"]["link"])
    assert (link.scheme, link.port) == ("https", 8050)
    page = link.copy_with(port=network.ports["tacit-gateway", 8050])
    files = network.path("tacit-gateway", "/etc/tacit/tls")
    tls = ssl.create_default_context(cafile=files / "ca.crt")
    get = partial(httpx.get, verify=tls, trust_env=False, timeout=60)
    token = {"authorization": "Bearer a-token-for-clients"}

    assert httpx.get(f"http://{network.address('tacit-gateway', 50050)}/readyz", trust_env=False).is_success
    with pytest.raises(httpx.TransportError):
        get(page, headers=token)
    tls.load_cert_chain(files / "tls.crt", files / "tls.key")
    assert get(page.copy_with(path="/v1/runs")).status_code == 401
    assert get(page, headers=token | {"host": "tacit-gateway.default:8050"}).status_code == 200


def test_every_metric_that_an_alert_reads_is_exported(worsened):
    prometheus = worsened.prometheus
    rules = (REPOSITORY / "deploy/helm/tacit/files/alerts.yaml").read_text()
    metrics = set(re.findall(r"\btacit_\w+", rules))
    assert len(metrics) >= 9
    assert {metric for metric in metrics if not prometheus.query(metric)} == set()


@pytest.mark.parametrize("panel", QUERIES)
def test_every_dashboard_query_returns_data(worsened, panel):
    prometheus = worsened.prometheus
    for suite in SUITES:
        assert prometheus.query(_filled(QUERIES[panel], _variables(prometheus, suite))), suite


@pytest.mark.parametrize("suite", SUITES)
def test_the_shot_curve_shows_the_planted_accuracies(worsened, suite):
    prometheus = worsened.prometheus
    points = prometheus.query(_filled(QUERIES["Shot curve A"], _variables(prometheus, suite)))
    assert {point.labels["shots"]: point.value for point in points} == {"0": 1, "4": 0}


@cache
def _variables(prometheus, suite):
    """That suite, and the first choice of each drop-down that follows from it, as Grafana would select."""
    chosen = {"__rate_interval": "1m"}
    for variable in DASHBOARD["templating"]["list"]:
        if variable["type"] == "custom":
            choices = dict(choice.split(" : ") for choice in variable["query"].split(","))
            chosen[variable["name"]] = choices[SUITES[suite]]
        elif "regex" in variable:
            (found,) = prometheus.query(_filled(variable["query"].removeprefix("query_result"), chosen))
            (chosen[variable["name"]],) = found.labels.values()
        elif variable["type"] == "query":
            series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
            values = [found.labels.get(label, "") for found in prometheus.query(_filled(series, chosen))]
            chosen[variable["name"]] = values[values.index(suite) if label == "suite" else 0]
    return chosen


def _filled(expression, variables):
    return re.sub(r"\$(\w+)|\$\{(\w+)}", lambda at: variables[at[1] or at[2]], expression)
