# A production endpoint and a candidate checkpoint, both tested every night.
models:
  prod:
    model: openai/Qwen/Qwen2-VL-7B-Instruct
    baseUrl: http://vllm.serving:8000/v1
    envFrom:
      - secretRef: {name: prod-api-key} # holds OPENAI_API_KEY
  candidate:
    model: hf/HuggingFaceTB/SmolVLM-500M-Instruct
    args: {do_image_splitting: false}
    gpus: 1
    replicas: 2
    resources:
      requests: {cpu: "2", memory: 8Gi}
  # Reads the replies of free-form runs. Leave it out if you make none.
  judge:
    model: classifier/MoritzLaurer/deberta-v3-base-zeroshot-v2.0
    resources:
      requests: {cpu: "1", memory: 2Gi}

suites:
  nightly:
    models: [prod, candidate]
    dataset: starter
    cron: "0 3 * * *"
    baseline: first

gateway:
  url: https://tacit.example.com
  ingress:
    enabled: true
    # Tell your controller here that the gateway speaks HTTPS, with the certificate of tacit-tls.
    annotations: {}
    tlsSecretName: tacit-example-com

callers: {ownRunsOnly: true, maxTokensPerRun: 50000000, maxTokensPerDay: 200000000}
orchestrator: {replicas: 2}
scoring: {replicas: 2}
pictures: {claim: tacit-shared-pictures}
tls: {secretName: tacit-tls}
serviceMonitor: {enabled: true}
prometheusRule: {enabled: true}
