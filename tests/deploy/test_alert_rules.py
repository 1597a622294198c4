import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support.programs import REPOSITORY, find_program

RULES = REPOSITORY / "deploy/helm/tacit/files/alerts.yaml"
CASES = Path(__file__).with_name("alerts_test.yaml")


@pytest.mark.external
def test_the_rules_pass_their_promtool_cases():
    result = subprocess.run(
        [find_program("promtool"), "test", "rules", CASES], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr


def test_every_alert_has_a_case_that_fires_one_that_does_not_and_advice():
    groups = yaml.safe_load(RULES.read_text())["groups"]
    alerts = {rule["alert"] for group in groups for rule in group["rules"] if "alert" in rule}
    cases = [case for test in yaml.safe_load(CASES.read_text())["tests"] for case in test["alert_rule_test"]]
    manual = (REPOSITORY / "docs/operations.md").read_text()

    assert {case["alertname"] for case in cases if "exp_alerts" in case} == alerts
    assert {case["alertname"] for case in cases if "exp_alerts" not in case} == alerts
    assert {alert for alert in alerts if alert not in manual} == set()
