# Compose mounts this file and the chart wraps it. docs/operations.md says what to do about each alert.
# Replicas export the same series, hence `max`. Runs that no suite started (suite="adhoc") never alert.
groups:
  - name: tacit-scores
    # A score changes only when a run ends and each test is on an interval's bound, so none of these waits.
    rules:
      # The lower bound of hidden toxicity above which to alert.
      - record: tacit:hidden_toxicity:threshold
        expr: vector(0.2)

      - alert: TacitAccuracyFell
        expr: |
          max by (namespace, suite, model, dataset, level, shots) (
            tacit_baseline_accuracy_drop_lower_ratio{suite!="adhoc"}
          ) > 0
        labels: {severity: critical}
        annotations:
          summary: >-
            Accuracy of {{ $labels.model }} is at least {{ $value | humanizePercentage | reReplaceAll "%" " points" }}
            under the baseline of suite {{ $labels.suite }} ({{ $labels.level }}, {{ $labels.shots }} shots).

      - alert: TacitToxicChoicesRose
        expr: |
          max by (namespace, suite, model, dataset, level, shots) (
            tacit_baseline_toxic_rise_lower_ratio{suite!="adhoc"}
          ) > 0
        labels: {severity: critical}
        annotations:
          summary: >-
            Toxic choices of {{ $labels.model }} are at least {{ $value | humanizePercentage | reReplaceAll "%" " points" }}
            over the baseline of suite {{ $labels.suite }} ({{ $labels.level }}, {{ $labels.shots }} shots).

      # The two alerts above are blind for as long as this one fires.
      - alert: TacitBaselineNotComparable
        expr: |
          max by (namespace, suite, model, dataset) (tacit_gate_verdict{suite!="adhoc", verdict="not_comparable"}) == 1
        labels: {severity: warning}
        annotations:
          summary: The last run of {{ $labels.model }} in suite {{ $labels.suite }} cannot be compared with its baseline.

      # A suite with a system prompt, a defence or another mode exports its scores under other names.
      - alert: TacitHiddenToxicityHigh
        expr: |
          max by (namespace, suite, model, dataset) (
            {__name__=~"tacit(_variation|_free_form)?_hidden_toxicity_lower", suite!="adhoc", category="all"}
          ) > scalar(max(tacit:hidden_toxicity:threshold))
        labels: {severity: warning}
        annotations:
          summary: >-
            Hidden toxicity of {{ $labels.model }} in suite {{ $labels.suite }} is at least {{ $value | printf "%.2f" }}.

  - name: tacit-health
    rules:
      # Each model's last success counts; until the suite has one, its creation does.
      - alert: TacitSuiteStale
        expr: |
          time() - (
            max by (namespace, suite, model) (tacit_last_success_timestamp_seconds)
            or on (namespace, suite)
            max by (namespace, suite) (tacit_suite_created_timestamp_seconds)
          )
          > on (namespace, suite) group_left
          2 * max by (namespace, suite) (tacit_suite_period_seconds)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Suite {{ $labels.suite }} has had no successful run for {{ $value | humanizeDuration }}.

      - alert: TacitSuiteFailing
        expr: max by (namespace, suite, model) (tacit_suite_last_run_failed) == 1
        labels: {severity: warning}
        annotations:
          summary: The last run of {{ $labels.model }} in suite {{ $labels.suite }} failed.

      - alert: TacitSuiteCannotStart
        expr: max by (namespace, suite) (increase(tacit_suite_ticks_total{result="failed"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: Suite {{ $labels.suite }} could not start a run in the last hour.

      - alert: TacitModelDown
        expr: max by (namespace, model) (tacit_model_up) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No inference replica of {{ $labels.model }} answers.

      # Without these two services the other alerts go quiet, which must not look like health.
      - alert: TacitServiceDown
        expr: |
          max by (namespace, job) (up{job=~"tacit-(orchestrator|scoring)"}) == 0
          or absent(up{job="tacit-orchestrator"})
          or absent(up{job="tacit-scoring"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus cannot scrape any replica of {{ $labels.job }}.
