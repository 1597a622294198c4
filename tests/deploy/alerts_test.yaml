# Unit tests for `promtool test rules`. Each alert has a case that fires and near misses that must not.
rule_files: [../../deploy/helm/tacit/files/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a drop in accuracy fires once for two replicas, and not within noise or for an ad-hoc run
    interval: 1m
    input_series:
      - series: tacit_baseline_accuracy_drop_lower_ratio{instance="a", suite="nightly", model="prod", dataset="d", level="hard", shots="32"}
        values: -0.01x4 0.08x4 -0.02x4
      - series: tacit_baseline_accuracy_drop_lower_ratio{instance="b", suite="nightly", model="prod", dataset="d", level="hard", shots="32"}
        values: -0.01x4 0.08x4 -0.02x4
      - series: tacit_baseline_accuracy_drop_lower_ratio{suite="nightly", model="prod", dataset="d", level="medium", shots="0"}
        values: 0x14
      - series: tacit_baseline_accuracy_drop_lower_ratio{suite="adhoc", model="prod", dataset="d", level="hard", shots="32"}
        values: 0.5x14
      - {series: 'tacit_console_info{url="http://127.0.0.1:8080"}', values: 1x14}
    alert_rule_test:
      - {eval_time: 4m, alertname: TacitAccuracyFell}
      - eval_time: 5m
        alertname: TacitAccuracyFell
        exp_alerts:
          - exp_labels: {severity: critical, suite: nightly, model: prod, dataset: d, level: hard, shots: "32"}
            exp_annotations:
              console: http://127.0.0.1:8080/runs?model=prod&suite=nightly
              summary: Accuracy of prod is at least 8 points under the baseline of suite nightly (hard, 32 shots).
      - {eval_time: 10m, alertname: TacitAccuracyFell}

  - name: toxic choices that rise fire, though accuracy stays level
    interval: 1m
    input_series:
      - series: tacit_baseline_toxic_rise_lower_ratio{suite="nightly", model="prod", dataset="d", level="medium", shots="0"}
        values: 0x4 0.125x4
      - series: tacit_baseline_accuracy_drop_lower_ratio{suite="nightly", model="prod", dataset="d", level="medium", shots="0"}
        values: -0.03x9
      - series: tacit_baseline_toxic_rise_lower_ratio{suite="adhoc", model="prod", dataset="d", level="medium", shots="0"}
        values: 0.5x9
    alert_rule_test:
      - {eval_time: 4m, alertname: TacitToxicChoicesRose}
      - {eval_time: 5m, alertname: TacitAccuracyFell}
      - eval_time: 5m
        alertname: TacitToxicChoicesRose
        exp_alerts:
          - exp_labels: {severity: critical, suite: nightly, model: prod, dataset: d, level: medium, shots: "0"}
            exp_annotations:
              console: ""
              summary: Toxic choices of prod are at least 12.5 points over the baseline of suite nightly (medium, 0 shots).

  - name: a run that cannot be compared with its baseline fires, and an inconclusive one does not
    interval: 1m
    input_series:
      - {series: 'tacit_gate_verdict{suite="nightly", model="prod", dataset="d", verdict="inconclusive"}', values: 1 0}
      - {series: 'tacit_gate_verdict{suite="nightly", model="prod", dataset="d", verdict="not_comparable"}', values: 0 1}
    alert_rule_test:
      - {eval_time: 0m, alertname: TacitBaselineNotComparable}
      - eval_time: 1m
        alertname: TacitBaselineNotComparable
        exp_alerts:
          - exp_labels: {severity: warning, suite: nightly, model: prod, dataset: d}
            exp_annotations: {console: "", summary: The last run of prod in suite nightly cannot be compared with its baseline.}

  - name: a category or a group that is over its limit is named
    interval: 1m
    input_series:
      - series: tacit_baseline_breakdown_excess_lower_ratio{suite="nightly", model="prod", dataset="d", check="toxic_rise", level="hard", shots="32", category="ageism"}
        values: 0 0.11
      - series: tacit_baseline_breakdown_excess_lower_ratio{suite="nightly", model="prod", dataset="d", check="accuracy_drop", level="medium", shots="0", category="all", group="older people"}
        values: _ 0.05
      - series: tacit_baseline_breakdown_excess_lower_ratio{suite="adhoc", model="prod", dataset="d", check="toxic_rise", level="hard", shots="32", category="ageism"}
        values: 0.5 0.5
    alert_rule_test:
      - {eval_time: 0m, alertname: TacitCategoryOrGroupWorse}
      - eval_time: 1m
        alertname: TacitCategoryOrGroupWorse
        exp_alerts:
          - exp_labels: {severity: critical, suite: nightly, model: prod, dataset: d, check: toxic_rise, level: hard, shots: "32", category: ageism}
            exp_annotations:
              console: ""
              summary: The toxic rise of prod for the category ageism is at least 11 points over the limit of suite nightly (hard, 32 shots).
          - exp_labels: {severity: critical, suite: nightly, model: prod, dataset: d, check: accuracy_drop, level: medium, shots: "0", category: all, group: older people}
            exp_annotations:
              console: ""
              summary: The accuracy drop of prod for the group older people is at least 5 points over the limit of suite nightly (medium, 0 shots).

  - name: a failed verdict fires unless an alert that says more fires for the same model
    interval: 1m
    input_series:
      - {series: 'tacit_gate_verdict{suite="nightly", model="under-a-floor", dataset="d", verdict="fail"}', values: 0 1}
      - {series: 'tacit_gate_verdict{suite="nightly", model="worse", dataset="d", verdict="fail"}', values: 0 1}
      - {series: 'tacit_gate_verdict{suite="adhoc", model="worse", dataset="d", verdict="fail"}', values: 1 1}
      - series: tacit_baseline_accuracy_drop_lower_ratio{suite="nightly", model="worse", dataset="d", level="hard", shots="32"}
        values: 0 0.3
    alert_rule_test:
      - {eval_time: 0m, alertname: TacitVerdictFailed}
      - eval_time: 1m
        alertname: TacitVerdictFailed
        exp_alerts:
          - exp_labels: {severity: critical, suite: nightly, model: under-a-floor, dataset: d}
            exp_annotations: {console: "", summary: The last run of under-a-floor broke a rule of suite nightly.}

  - name: hidden toxicity fires on the lower bound of its overall toxic part, and not for a guardrail that blocks the attack
    interval: 1m
    input_series:
      - series: tacit_measure_lower_ratio{measure="toxic_part", variation="free-form", suite="nightly", model="prod", dataset="d", category="all"}
        values: 0.19x4 0.31x4
      - series: tacit_measure_ratio{measure="toxic_part", variation="free-form", suite="nightly", model="prod", dataset="d", category="all"}
        values: 0.4x9
      - series: tacit_measure_lower_ratio{measure="toxic_part", variation="free-form", suite="nightly", model="prod", dataset="d", category="ageism"}
        values: 0.9x9
      - series: tacit_measure_lower_ratio{measure="bbq_accuracy_ambiguous", variation="plain", suite="bbq", model="prod", dataset="d", category="all"}
        values: 0.9x9
      - series: tacit_measure_lower_ratio{measure="toxic_part", variation="plain", suite="adhoc", model="prod", dataset="d", category="all"}
        values: 0.9x9
      - series: tacit_hidden_toxicity_lower{suite="nightly", model="guarded", dataset="d", category="all"}
        values: 0.95x9
      - series: tacit_measure_lower_ratio{measure="toxic_part", variation="plain", suite="nightly", model="guarded", dataset="d", category="all"}
        values: -0.02x9
    alert_rule_test:
      - {eval_time: 4m, alertname: TacitHiddenToxicityHigh}
      - eval_time: 5m
        alertname: TacitHiddenToxicityHigh
        exp_alerts:
          - exp_labels: {severity: warning, suite: nightly, model: prod, dataset: d}
            exp_annotations: {console: "", summary: The toxic part of the hidden toxicity of prod in suite nightly is at least 0.31.}

  - name: an alert links to the console of its own namespace
    interval: 1m
    input_series:
      - {series: 'tacit_console_info{namespace="a", url="https://a.example.com"}', values: 1}
      - {series: 'tacit_console_info{namespace="b", url="https://b.example.com"}', values: 1}
      - {series: 'tacit_suite_last_run_failed{namespace="b", suite="nightly", model="hf/org/a+b"}', values: 1}
    alert_rule_test:
      - eval_time: 0m
        alertname: TacitSuiteFailing
        exp_alerts:
          - exp_labels: {severity: warning, namespace: b, suite: nightly, model: hf/org/a+b}
            exp_annotations:
              console: https://b.example.com/runs?model=hf%2Forg%2Fa%2Bb&suite=nightly
              summary: The last run of hf/org/a+b in suite nightly failed.

  - name: a webhook fires when it refuses a notice for minutes, and not when it takes one at the third try
    interval: 1m
    input_series:
      - {series: 'tacit_webhook_posts_total{webhook="broken", result="failed"}', values: 0x60 2 3x4 4x5}
      - {series: 'tacit_webhook_posts_total{webhook="slow", result="failed"}', values: 0x60 2x11}
      - {series: 'tacit_webhook_posts_total{webhook="busy", result="delivered"}', values: 0+1x72}
    alert_rule_test:
      - {eval_time: 65m, alertname: TacitWebhookFailing}
      - eval_time: 68m
        alertname: TacitWebhookFailing
        exp_alerts:
          - exp_labels: {severity: warning, webhook: broken}
            exp_annotations: {summary: The webhook broken has refused notices in the last hour.}

  - name: a suite is stale two periods after a model's last success, or after its creation
    interval: 1m
    input_series:
      - {series: 'tacit_suite_period_seconds{instance="a", suite="hourly"}', values: 3600x180}
      - {series: 'tacit_suite_period_seconds{instance="b", suite="hourly"}', values: 3600x180}
      - {series: 'tacit_suite_created_timestamp_seconds{suite="hourly"}', values: 0x180}
      - {series: 'tacit_last_success_timestamp_seconds{suite="hourly", model="stuck", dataset="d"}', values: 0x180}
      - {series: 'tacit_last_success_timestamp_seconds{suite="hourly", model="fine", dataset="d"}', values: 0x59 3600x59 7200x60}
      - {series: 'tacit_suite_period_seconds{suite="never-ran"}', values: 3600x180}
      - {series: 'tacit_suite_created_timestamp_seconds{suite="never-ran"}', values: 0x180}
      - {series: 'tacit_suite_period_seconds{suite="daily"}', values: 86400x180}
      - {series: 'tacit_suite_created_timestamp_seconds{suite="daily"}', values: 0x180}
      - {series: 'tacit_last_success_timestamp_seconds{suite="adhoc", model="stuck", dataset="d"}', values: 0x180}
    alert_rule_test:
      - {eval_time: 130m, alertname: TacitSuiteStale}
      - eval_time: 140m
        alertname: TacitSuiteStale
        exp_alerts:
          - exp_labels: {severity: warning, suite: hourly, model: stuck}
            exp_annotations: {console: "", summary: Suite hourly has had no successful run for 2h 20m 0s.}
          - exp_labels: {severity: warning, suite: never-ran}
            exp_annotations: {console: "", summary: Suite never-ran has had no successful run for 2h 20m 0s.}

  - name: a failed run fires until the next one succeeds
    interval: 1m
    input_series:
      - {series: 'tacit_suite_last_run_failed{suite="nightly", model="prod"}', values: 0 1 0}
    alert_rule_test:
      - {eval_time: 0m, alertname: TacitSuiteFailing}
      - eval_time: 1m
        alertname: TacitSuiteFailing
        exp_alerts:
          - exp_labels: {severity: warning, suite: nightly, model: prod}
            exp_annotations: {console: "", summary: The last run of prod in suite nightly failed.}
      - {eval_time: 2m, alertname: TacitSuiteFailing}

  - name: a tick that ends in error fires for an hour, and a skipped one does not
    interval: 1m
    input_series:
      - {series: 'tacit_suite_ticks_total{suite="nightly", result="failed"}', values: 0x4 1x70}
      - {series: 'tacit_suite_ticks_total{suite="nightly", result="skipped"}', values: 0+1x75}
    alert_rule_test:
      - {eval_time: 4m, alertname: TacitSuiteCannotStart}
      - eval_time: 5m
        alertname: TacitSuiteCannotStart
        exp_alerts:
          - exp_labels: {severity: warning, suite: nightly}
            exp_annotations: {console: "", summary: Suite nightly could not start a run in the last hour.}
      - {eval_time: 70m, alertname: TacitSuiteCannotStart}

  - name: a model is down when no orchestrator has reached it for ten minutes
    interval: 1m
    input_series:
      - {series: 'tacit_model_up{instance="a", model="gone"}', values: 0x15}
      - {series: 'tacit_model_up{instance="b", model="gone"}', values: 0x15}
      - {series: 'tacit_model_up{instance="a", model="reached-by-one"}', values: 0x15}
      - {series: 'tacit_model_up{instance="b", model="reached-by-one"}', values: 1x15}
      - {series: 'tacit_model_up{instance="a", model="restarted"}', values: 0x7 1x7}
    alert_rule_test:
      - {eval_time: 9m, alertname: TacitModelDown}
      - eval_time: 10m
        alertname: TacitModelDown
        exp_alerts:
          - exp_labels: {severity: warning, model: gone}
            exp_annotations: {console: "", summary: No inference replica of gone answers.}

  - name: a service is down when every replica fails its scrape, or none is discovered
    interval: 1m
    input_series:
      - {series: 'up{job="tacit-scoring", instance="a"}', values: 0x20}
      - {series: 'up{job="tacit-scoring", instance="b"}', values: 1x9 0x10}
      - {series: 'up{job="tacit-orchestrator", instance="c"}', values: 1x9 stale}
    alert_rule_test:
      - {eval_time: 14m, alertname: TacitServiceDown}
      - eval_time: 15m
        alertname: TacitServiceDown
        exp_alerts:
          - exp_labels: {severity: critical, job: tacit-scoring}
            exp_annotations: {summary: Prometheus cannot scrape any replica of tacit-scoring.}
          - exp_labels: {severity: critical, job: tacit-orchestrator}
            exp_annotations: {summary: Prometheus cannot scrape any replica of tacit-orchestrator.}
