{{- $gateway := .Values.gateway }}
{{- if $gateway.enabled }}
{{- $name := print .Release.Name "-gateway" }}
{{- $inNamespace := print $name "." .Release.Namespace }}
{{- $hosts := list $name $inNamespace (print $inNamespace ".svc") (print $inNamespace ".svc.cluster.local") }}
{{- $settings := dict
  "orchestrator_address" (printf "%s-orchestrator:50051" .Release.Name)
  "console_url" (include "tacit.consoleUrl" .) "allowed_hosts" (concat $hosts $gateway.allowedHosts)
}}

{{- /* It gets no token: it passes on each caller's own. */}}
{{- include "tacit.workload" (dict
  "root" . "name" "gateway" "component" "gateway" "values" $gateway "image" .Values.images.services
  "port" 8050 "metricsPort" 9104 "startupSeconds" 120 "settings" $settings
  "env" "" "volumes" list "volumeMounts" list
) }}

{{- if $gateway.ingress.enabled }}
{{- if not .Values.secrets.tokens }}
{{- fail "without tokens, everyone who reaches the Ingress would be an admin; set secrets.tokens" }}
{{- end }}
{{- $host := (urlParse (required "the Ingress takes its host from gateway.url; set that" $gateway.url)).hostname }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $name }}
  annotations: {{ toJson $gateway.ingress.annotations }}
spec:
  {{- with $gateway.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $gateway.ingress.tlsSecretName }}
  tls: [{hosts: [{{ quote $host }}], secretName: {{ quote . }}}]
  {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ $name }}, port: {number: 8050}}
{{- end }}
{{- end }}
