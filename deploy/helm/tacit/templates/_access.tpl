{{/* Where a service listens and whom it trusts. Takes the argument of tacit.workload. */}}
{{- define "tacit.serverSettings" -}}
{{- $tls := .root.Values.tls -}}
host: 0.0.0.0
port: {{ .port }}
metrics_port: {{ .metricsPort }}
{{- if $tls.secretName }}
server_cert: /etc/tacit/tls/tls.crt
server_key: /etc/tacit/tls/tls.key
{{- /* Kubernetes' gRPC probes do not speak TLS, and no probe can show a certificate. */}}
health_port: 50050
{{- if has .component (list "gateway" "orchestrator") }}
peer_ca: /etc/tacit/tls/ca.crt
{{- end }}
{{- if $tls.mutual }}
client_ca: /etc/tacit/tls/ca.crt
{{- end }}
{{- else if $tls.mutual }}
{{- fail "tls.mutual needs a certificate; set tls.secretName" }}
{{- end }}
{{- if not (or .root.Values.secrets.tokens $tls.mutual) }}
allow_unauthenticated: true
{{- end }}
{{- end }}

{{/* The address that people open: by default, the one that `kubectl port-forward` gives. Takes the root. */}}
{{- define "tacit.consoleUrl" }}
{{- if .Values.gateway.url }}
{{- trimSuffix "/" .Values.gateway.url }}
{{- else if .Values.gateway.enabled }}
{{- ternary "http" "https" (empty .Values.tls.secretName) }}://127.0.0.1:8050
{{- end }}
{{- end }}

{{/* One variable from the release's Secret. Takes (list root NAME KEY). */}}
{{- define "tacit.secretVariable" }}
- name: {{ index . 1 }}
  valueFrom:
    secretKeyRef: {name: {{ (first .).Values.secrets.name | quote }}, key: {{ index . 2 }}}
{{- end }}

{{/* Scoring and inference accept the orchestrator's token and no client's. */}}
{{- define "tacit.acceptPeerToken" }}
{{- if .Values.secrets.tokens }}
{{- include "tacit.secretVariable" (list . "PEER_TOKEN" "peer-token") }}
- {name: TACIT_ACCESS_TOKENS, value: "admin:$(PEER_TOKEN)"}
{{- end }}
{{- end }}
