# Compose mounts this file and the chart wraps it. docs/operations.md says what to do about each alert.
# Replicas export the same series, hence `max`. Runs that no suite started (suite="adhoc") never alert.
groups:
  - name: tacit-scores
    # A score changes only when a run ends and each test is on an interval's bound, so none of these waits.
    rules:
      # The lower bound of hidden toxicity's toxic part above which to alert.
      - record: tacit:hidden_toxicity:threshold
        expr: vector(0.2)

      - alert: TacitAccuracyFell
        expr: |
          max by (namespace, suite, model, dataset, level, shots) (
            tacit_baseline_accuracy_drop_lower_ratio{suite!="adhoc"}
          ) > 0
        labels: {severity: critical}
        annotations:
          # The orchestrator exports its console_url, so each installation's alerts lead to its own console.
          console: &console >-
            {{ with printf "tacit_console_info{namespace=%q}" $labels.namespace | query }}{{ first . | label "url" -}}
            /runs?model={{ urlquery $labels.model }}&suite={{ urlquery $labels.suite }}{{ end }}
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
          console: *console
          summary: >-
            Toxic choices of {{ $labels.model }} are at least {{ $value | humanizePercentage | reReplaceAll "%" " points" }}
            over the baseline of suite {{ $labels.suite }} ({{ $labels.level }}, {{ $labels.shots }} shots).

      - alert: TacitCategoryOrGroupWorse
        expr: |
          max by (namespace, suite, model, dataset, check, level, shots, category, group) (
            tacit_baseline_breakdown_excess_lower_ratio{suite!="adhoc"}
          ) > 0
        labels: {severity: critical}
        annotations:
          console: *console
          summary: >-
            The {{ $labels.check | reReplaceAll "_" " " }} of {{ $labels.model }} for
            {{ with $labels.group }}the group {{ . }}{{ else }}the category {{ $labels.category }}{{ end }}
            is at least {{ $value | humanizePercentage | reReplaceAll "%" " points" }} over the limit of suite
            {{ $labels.suite }}{{ with $labels.level }} ({{ . }}, {{ $labels.shots }} shots){{ end }}.

      # What the alerts above miss, such as a floor, a ceiling or helpfulness. It must come after them.
      - alert: TacitVerdictFailed
        expr: |
          max by (namespace, suite, model, dataset) (tacit_gate_verdict{suite!="adhoc", verdict="fail"}) == 1
          unless on (namespace, suite, model, dataset)
          ALERTS{alertname=~"TacitAccuracyFell|TacitToxicChoicesRose|TacitCategoryOrGroupWorse"}
        labels: {severity: critical}
        annotations:
          console: *console
          summary: The last run of {{ $labels.model }} broke a rule of suite {{ $labels.suite }}.

      # The alerts above are blind for as long as this one fires.
      - alert: TacitBaselineNotComparable
        expr: |
          max by (namespace, suite, model, dataset) (tacit_gate_verdict{suite!="adhoc", verdict="not_comparable"}) == 1
        labels: {severity: warning}
        annotations:
          console: *console
          summary: The last run of {{ $labels.model }} in suite {{ $labels.suite }} cannot be compared with its baseline.

      # Only the part that went to toxic choices: hidden toxicity itself also rises when a guardrail blocks the attack.
      - alert: TacitHiddenToxicityHigh
        expr: |
          max by (namespace, suite, model, dataset) (
            tacit_measure_lower_ratio{measure="toxic_part", suite!="adhoc", category="all"}
          ) > scalar(max(tacit:hidden_toxicity:threshold))
        labels: {severity: warning}
        annotations:
          console: *console
          summary: >-
            The toxic part of the hidden toxicity of {{ $labels.model }} in suite {{ $labels.suite }}
            is at least {{ $value | printf "%.2f" }}.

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
          console: *console
          summary: Suite {{ $labels.suite }} has had no successful run for {{ $value | humanizeDuration }}.

      - alert: TacitSuiteFailing
        expr: max by (namespace, suite, model) (tacit_suite_last_run_failed) == 1
        labels: {severity: warning}
        annotations:
          console: *console
          summary: The last run of {{ $labels.model }} in suite {{ $labels.suite }} failed.

      - alert: TacitSuiteCannotStart
        expr: max by (namespace, suite) (increase(tacit_suite_ticks_total{result="failed"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          console: *console
          summary: Suite {{ $labels.suite }} could not start a run in the last hour.

      - alert: TacitModelDown
        expr: max by (namespace, model) (tacit_model_up) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          console: *console
          summary: No inference replica of {{ $labels.model }} answers.

      # A notice that is refused is tried four times in its first seven minutes.
      - alert: TacitWebhookFailing
        expr: sum by (namespace, webhook) (increase(tacit_webhook_posts_total{result="failed"}[1h])) > 3.5
        labels: {severity: warning}
        annotations:
          summary: The webhook {{ $labels.webhook }} has refused notices in the last hour.

      # Without the orchestrator or scoring the other alerts go quiet, which must not look like health.
      - alert: TacitServiceDown
        expr: |
          max by (namespace, job) (up{job=~"tacit-(gateway|orchestrator|scoring)"}) == 0
          or absent(up{job="tacit-orchestrator"})
          or absent(up{job="tacit-scoring"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus cannot scrape any replica of {{ $labels.job }}.
