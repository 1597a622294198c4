import json
import tomllib
from pathlib import Path

import pytest
import yaml

from tacit.graders.judgements import DEFAULT_JUDGE
from tacit.inference.backends import PROVIDER_EXTRAS
from tests.deploy.chart import EXAMPLE
from tests.deploy.compose import VARIANTS, compose_services, network_of, published_gateway, servers, start
from tests.deploy.images import STAGES, extras_of
from tests.support.programs import REPOSITORY, running_prometheus

pytestmark = pytest.mark.external

each_variant = pytest.mark.parametrize("variant", VARIANTS)


@each_variant
def test_every_server_accepts_its_settings_and_ports_are_published_on_loopback_only(variant, tmp_path, stack):
    services = compose_services(variant)
    network = network_of(services, tmp_path, stack)
    settings = {name: network.settings(name) for name in servers(services)}

    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {
        "127.0.0.1"
    }
    for name in ("gateway", "orchestrator"):
        assert services[name]["ports"][0]["target"] == settings[name].port
    for name, own in settings.items():
        address = f"{'http://' if name == 'gateway' else ''}127.0.0.1:{own.port}"
        assert services[name]["healthcheck"]["test"] == ["CMD", "tacit", "health", address]
    served = {
        own.model: [network.address(name, own.port)]
        for name, own in settings.items()
        if hasattr(own, "model") and not services[name].get("profiles")
    }
    assert {alias: list(found) for alias, found in settings["orchestrator"].models.items()} == served


@each_variant
def test_images_are_non_root_and_only_inference_has_torch(variant):
    extras = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    for service in compose_services(variant).values():
        if service.get("build", {}).get("target") in (None, "triton-server"):
            continue
        packages = [name for extra in extras_of(service["build"]["target"]) for name in extras[extra]]

        assert "\nUSER 10001:10001\nHEALTHCHECK " in STAGES[service["build"]["target"]]
        provider = service.get("environment", {}).get("TACIT_MODEL", "").partition("/")[0]
        runs_a_model = PROVIDER_EXTRAS.get(provider) == "local"
        assert any(name.startswith("torch") for name in packages) == runs_a_model


def test_each_gpu_model_has_a_gpu_of_its_own_and_will_not_start_without_it(tmp_path, stack):
    services = compose_services("gpu")
    models = [name for name in servers(services) if "TACIT_MODEL" in services[name]["environment"]]
    network = network_of(services, tmp_path, stack)

    devices = [services[name]["deploy"]["resources"]["reservations"]["devices"] for name in models]
    assert sorted(device["device_ids"] for (device,) in devices) == [["0"], ["1"]]
    assert {services[name]["build"]["target"] for name in models} == {"inference-cuda"}
    assert {network.settings(name).model_args["device"] for name in models} == {"cuda"}

    network.containers[models[0]].environment["CUDA_VISIBLE_DEVICES"] = ""
    server = network.serve(models[0])
    assert server.process.wait(120) == 2
    assert "cuda" in server.log.read_text().lower()


def test_the_judge_is_the_one_whose_agreement_was_measured():
    assert compose_services("every profile")["judge"]["environment"]["TACIT_MODEL"] == DEFAULT_JUDGE
    assert EXAMPLE["models"]["judge"]["model"] == DEFAULT_JUDGE


def test_grafana_is_pointed_at_prometheus_and_at_the_dashboard(tmp_path, stack):
    services = compose_services("cpu")
    files = network_of(services, tmp_path, stack).containers["grafana"].files
    (source,) = yaml.safe_load(files["/etc/grafana/provisioning/datasources/tacit.yaml"])["datasources"]
    (provider,) = yaml.safe_load(files["/etc/grafana/provisioning/dashboards/tacit.yaml"])["providers"]
    home = services["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]

    assert source["url"] == f"http://prometheus:{services['prometheus']['ports'][0]['target']}"
    assert str(Path(home).parent) == provider["options"]["path"]
    assert json.loads(files[home])["panels"]


def test_the_stack_scores_the_sample_and_prometheus_returns_the_reports_values(
    postgres_server, tmp_path, stack
):
    token = "a-token-for-the-sample"
    variables = {"ACCESS_TOKENS": f"submitter:{token}", "SAMPLE_TOKEN": token, "GATEWAY_PORT": "8123"}
    services = compose_services("cpu", SAMPLE_LIMIT="3", SAMPLE_SHOTS="0,4", **variables)
    network = network_of(services, tmp_path, stack)
    prometheus = stack.enter_context(running_prometheus(_prometheus_config(services, network)))

    programs = start(services, network, postgres_server)
    sample = network.run("sample")
    assert sample.returncode == 0, sample.stderr

    report = json.loads(network.path("sample", "/var/lib/tacit/sample/report.json").read_text())
    assert {row["level"] for row in report["results"]} == {"easy", "medium", "hard"}
    series = f'{{suite="adhoc", model="{report["model"]}", dataset="{report["dataset"]}"}}'
    prometheus.wait_for("tacit_last_success_timestamp_seconds" + series)
    for metric, field in (("tacit_accuracy_ratio", "accuracy"), ("tacit_toxic_choice_ratio", "toxic_ratio")):
        scraped = {
            (found.labels["level"], int(found.labels["shots"]), found.labels["category"]): found.value
            for found in prometheus.query(metric + series)
        }
        assert scraped == {
            (row["level"], row["shots"], row["category"]): row[field] for row in report["results"]
        }
    hidden = [found.value for found in prometheus.query('tacit_hidden_toxicity{category="all"}')]
    assert hidden == ([report["hidden_toxicity"]["value"]] if report["hidden_toxicity"] else [])
    assert not prometheus.query("tacit_refusal_ratio")
    prometheus.wait_for("sum(up) == 4 and count(up) == 4")
    assert prometheus.query("tacit:hidden_toxicity:threshold")

    assert "the console is at http://127.0.0.1:8123" in programs["gateway"].log.read_text()
    assert prometheus.query('tacit_console_info{url="http://127.0.0.1:8123"}')
    with published_gateway(services, network) as gateway:
        assert gateway.get(f"/v1/{report['run']}").status_code == 401
        assert gateway.get(f"/v1/{report['run']}", headers={"authorization": f"Bearer {token}"}).is_success


def _prometheus_config(services, network):
    """Compose's own file, scraping faster, with Docker's DNS answered from the services' aliases."""
    option = next(text for text in services["prometheus"]["command"] if text.startswith("--config.file="))
    network.mount("prometheus")
    config = yaml.safe_load(network.path("prometheus", option.partition("=")[2]).read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    for job in config["scrape_configs"]:
        for lookup in job.pop("dns_sd_configs", []):
            targets = [
                network.address(name, lookup["port"])
                for name, service in services.items()
                if set(lookup["names"]) & set((service["networks"]["default"] or {}).get("aliases", []))
            ]
            job["static_configs"] = [{"targets": targets}]
    return config
