{{/*
One service: its settings, its Service and its pods. The argument is a dictionary:
  root       the chart's context
  name       what follows the release's name
  component  gateway, orchestrator, scoring or inference
  values     the service's block of values.yaml
  image, port, metricsPort, settings, env, volumes, volumeMounts, startupSeconds
*/}}
{{- define "tacit.workload" -}}
{{- $top := .root.Values }}
{{- $name := printf "%s-%s" .root.Release.Name .name }}
{{- $isOrchestrator := eq .component "orchestrator" }}
{{- $isGateway := eq .component "gateway" }}
{{- $protocol := ternary (ternary "http" "https" (empty $top.tls.secretName)) "grpc" $isGateway }}
{{- $longest := ternary 52 63 $isOrchestrator }}
{{- if gt (len $name) $longest }}
{{- fail (printf "%s is over %d characters; shorten the release's name or the alias" $name $longest) }}
{{- end }}
{{- $selector := dict "app.kubernetes.io/name" "tacit" "app.kubernetes.io/instance" .root.Release.Name "tacit/workload" .name }}
{{- $labels := merge (dict "app.kubernetes.io/component" .component) $selector }}
{{- $settings := mergeOverwrite (include "tacit.serverSettings" . | fromYaml) .settings (.values.settings | default dict) }}
{{- $probePort := $settings.health_port | default .port }}
{{- $alive := printf "grpc: {port: %v}" $probePort }}
{{- $ready := printf "grpc: {port: %v, service: readiness}" $probePort }}
{{- if $isGateway }}
{{- $alive = printf "httpGet: {path: /healthz, port: %v}" $probePort }}
{{- $ready = printf "httpGet: {path: /readyz, port: %v}" $probePort }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  labels: {{- toYaml $labels | nindent 4 }}
data:
  settings.yaml: | {{- toYaml $settings | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  {{- if not (or $isOrchestrator $isGateway) }}
  # Headless, so that the orchestrator sees every pod; one cluster IP would pin its connection to one of them.
  clusterIP: None
  {{- end }}
  selector: {{- toYaml $selector | nindent 4 }}
  ports:
    - {name: {{ $protocol }}, port: {{ .port }}{{ if $isGateway }}, appProtocol: {{ $protocol }}{{ end }}}
    - {name: metrics, port: {{ .metricsPort }}}
---
apiVersion: apps/v1
kind: {{ ternary "StatefulSet" "Deployment" $isOrchestrator }}
metadata:
  name: {{ $name }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  replicas: {{ dig "replicas" 1 .values }}
  {{- if $isOrchestrator }}
  # A pod keeps its host name, which is its replica id, so after a restart it carries on its own work.
  serviceName: {{ $name }}
  podManagementPolicy: Parallel
  {{- else if or .values.gpus .values.cacheClaim }}
  # An old pod goes first, because the new one may need its GPU or its volume.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  {{- end }}
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- toYaml $labels | nindent 8 }}
      annotations:
        {{- /* Settings are read at start, so new ones must roll the pods. */}}
        {{- merge (dict "checksum/settings" (toYaml $settings | sha256sum)) (.values.podAnnotations | default dict) | toYaml | nindent 8 }}
    spec:
      # Service links could set TACIT_* variables, which would be read as settings.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: {{ add (dig "drain_seconds" 20 $settings) 10 }}
      {{- with .values.serviceAccountName }}
      serviceAccountName: {{ . }}
      {{- end }}
      imagePullSecrets: {{ toJson $top.images.pullSecrets }}
      nodeSelector: {{ .values.nodeSelector | default dict | toJson }}
      tolerations: {{ .values.tolerations | default list | toJson }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: {{ .component }}
          image: {{ .image | quote }}
          imagePullPolicy: {{ $top.images.pullPolicy }}
          args: [serve, {{ .component }}, --config, /etc/tacit/config/settings.yaml]
          env: {{- concat (.env | fromYamlArray) (.values.env | default list) | default list | toYaml | nindent 12 }}
          envFrom: {{ .values.envFrom | default list | toJson }}
          ports:
            - {name: {{ $protocol }}, containerPort: {{ .port }}}
            - {name: metrics, containerPort: {{ .metricsPort }}}
          startupProbe:
            {{ $alive }}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: {{ div .startupSeconds 5 }}
          readinessProbe:
            {{ $ready }}
            timeoutSeconds: 5
          livenessProbe:
            {{ $alive }}
            timeoutSeconds: 10
            failureThreshold: 6
          resources: {{ .values.resources | default dict | toJson }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/tacit/config, readOnly: true}
            - {name: scratch, mountPath: /tmp, subPath: tmp}
            - {name: scratch, mountPath: /home/tacit, subPath: home}
            {{- if $top.tls.secretName }}
            - {name: tls, mountPath: /etc/tacit/tls, readOnly: true}
            {{- end }}
            {{- range concat .volumeMounts (.values.volumeMounts | default list) }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: settings, configMap: {name: {{ $name }}}}
        - {name: scratch, emptyDir: {}}
        {{- with $top.tls.secretName }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- range concat .volumes (.values.volumes | default list) }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
