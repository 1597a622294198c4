{{- $pictures := .Values.pictures }}
{{- $ownClaim := not (or $pictures.url $pictures.claim) }}
{{- if and $pictures.url $pictures.claim }}
{{- fail "pictures.url and pictures.claim are both set; keep one" }}
{{- end }}
{{- if and $ownClaim (gt (int .Values.orchestrator.replicas) 1) }}
{{- fail "several orchestrators must share their pictures; set pictures.url or pictures.claim" }}
{{- end }}

{{- $models := dict }}
{{- /* One address stands for all of a model's pods, and each pod needs two streams to stay busy. */}}
{{- $streams := 2 }}
{{- range $alias, $model := .Values.models }}
{{- $streams = max $streams (mul 2 (dig "replicas" 1 $model)) | min 32 }}
{{- $_ := set $models $alias (list (printf "%s-model-%s:50052" $.Release.Name $alias)) }}
{{- end }}
{{- $settings := dict
  "scoring_address" (printf "%s-scoring:50053" .Release.Name)
  "picture_store" ($pictures.url | default "/var/lib/tacit/pictures")
  "models" $models "streams_per_address" $streams "suites" .Values.suites
}}
{{- with include "tacit.consoleUrl" . }}
{{- $_ := set $settings "console_url" . }}
{{- end }}
{{- $callers := .Values.callers | default dict }}
{{- if $callers.ownRunsOnly }}
{{- $_ := set $settings "own_runs_only" true }}
{{- end }}
{{- with $callers.maxTokensPerRun }}
{{- $_ := set $settings "max_tokens_per_run" (int64 .) }}
{{- end }}
{{- with $callers.maxTokensPerDay }}
{{- $_ := set $settings "max_tokens_per_caller_day" (int64 .) }}
{{- end }}
{{- if .Values.orchestrator.settings.webhooks }}
{{- fail "orchestrator.settings.webhooks would put secrets into a ConfigMap; see secrets.webhooks" }}
{{- end }}

{{- $env := include "tacit.secretVariable" (list . "TACIT_DATABASE_URL" "database-url") }}
{{- if .Values.secrets.webhooks }}
{{- $env = print $env (include "tacit.secretVariable" (list . "TACIT_WEBHOOKS" "webhooks")) }}
{{- end }}
{{- if .Values.secrets.tokens }}
{{- $env = print $env (include "tacit.secretVariable" (list . "TACIT_ACCESS_TOKENS" "access-tokens")) }}
{{- $env = print $env (include "tacit.secretVariable" (list . "TACIT_PEER_TOKEN" "peer-token")) }}
{{- end }}

{{- $claim := $pictures.claim | default (print .Release.Name "-pictures") }}
{{- $state := dict "name" "state" "persistentVolumeClaim" (dict "claimName" $claim) }}
{{- if $pictures.url }}
{{- $state = dict "name" "state" "emptyDir" dict }}
{{- end }}

{{- include "tacit.workload" (dict
  "root" . "name" "orchestrator" "component" "orchestrator" "values" .Values.orchestrator
  "image" .Values.images.services "port" 50051 "metricsPort" 9101 "startupSeconds" 600
  "settings" $settings "env" $env
  "volumes" (list $state) "volumeMounts" (list (dict "name" "state" "mountPath" "/var/lib/tacit"))
) }}
{{- if $ownClaim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $claim }}
  # The database outlives the release, so the pictures that it names must too.
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: {{ $pictures.size }}}
{{- end }}
