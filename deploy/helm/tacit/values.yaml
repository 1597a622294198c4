# The three targets of deploy/Dockerfile, under the names that you pushed them to.
images:
  services: tacit-services:0.1.0
  inferenceCpu: tacit-inference-cpu:0.1.0
  inferenceCuda: tacit-inference-cuda:0.1.0
  pullPolicy: IfNotPresent
  pullSecrets: []

# The chart creates no Secret, and no value here is one.
secrets:
  # Its keys: `database-url` (PostgreSQL); `access-tokens` (ROLE:NAME:TOKEN entries for clients); `peer-token`
  # (what the orchestrator shows to the other services).
  name: tacit
  # False leaves out both tokens. Anyone who can reach a Service is then an admin, unless tls.mutual is on.
  tokens: true
  # True reads one more key, `webhooks`: the orchestrator's setting of that name, as JSON. See docs/notices.md.
  webhooks: false

# What keeps teams that share the server from costing each other. See docs/sharing.md.
callers:
  # A submitter may cancel and resume only their own runs.
  ownRunsOnly: false
  # Ceilings on tokens for the runs that callers start or resume. 0 means none.
  maxTokensPerRun: 0
  maxTokensPerDay: 0

tls:
  # A Secret with tls.crt, tls.key and ca.crt, as cert-manager writes it. The certificate must name every Service
  # of the release. Empty means plain text.
  secretName: ""
  # Every caller must show a certificate signed by ca.crt.
  mutual: false

# Each key is the alias that runs and metrics use, and becomes one Deployment. An entry takes the keys of
# `scoring` below, and:
#   model       provider/name (required)
#   baseUrl     for a remote model
#   args        what --model-arg takes
#   gpus        GPUs for each replica; above 0 it picks the CUDA image and sets device=cuda
#   cacheClaim  a PersistentVolumeClaim for downloaded weights; without one, each new pod downloads them
#   image       in place of the one that the chart picks
models: {}

# The orchestrator's `suites` setting.
suites: {}

# Where uploaded pictures go. Set at most one; with neither, the chart makes a claim for one orchestrator.
pictures:
  # An fsspec URL such as s3://bucket/pictures. Give its credentials in orchestrator.envFrom.
  url: ""
  # An existing PersistentVolumeClaim, ReadWriteMany if there are several orchestrators.
  claim: ""
  size: 10Gi

# The console and the HTTP API. It also takes the keys of `scoring` below.
gateway:
  enabled: true
  # The address that people open, such as https://tacit.example.com. Notices and alerts link to it.
  # Empty means the one that `kubectl port-forward` gives.
  url: ""
  # Names that callers dial, beside that host, loopback and the Service's own names. Any other Host is refused.
  allowedHosts: []
  ingress:
    enabled: false
    className: ""
    # With tls.secretName the gateway speaks HTTPS, which most controllers must be told in an annotation.
    annotations: {}
    # The certificate for the host of `url`.
    tlsSecretName: ""
  replicas: 1
  resources:
    requests: {cpu: 100m, memory: 256Mi}

orchestrator:
  replicas: 1
  # Any other setting of the service, as in its YAML file.
  settings: {}
  resources:
    requests: {cpu: 250m, memory: 512Mi}
  env: []
  envFrom: []
  volumes: []
  volumeMounts: []
  serviceAccountName: ""
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []

scoring:
  replicas: 1
  settings: {}
  resources:
    requests: {cpu: 250m, memory: 512Mi}
  env: []
  envFrom: []
  volumes: []
  volumeMounts: []
  serviceAccountName: ""
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []

# Both need the Prometheus Operator. `labels` are the ones that your Prometheus selects on.
serviceMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
  hiddenToxicityThreshold: 0.2
