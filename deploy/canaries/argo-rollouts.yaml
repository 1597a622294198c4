# Holds an Argo rollout until Tacit has compared the new pods with a baseline. See docs/canaries.md.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: tacit-gate
spec:
  args:
    - name: gateway
      value: http://tacit-gateway.tacit:8050
    - name: token
      valueFrom:
        secretKeyRef: {name: tacit-submitter, key: token}
    - name: model
    - name: baseline
    - name: rollout-uid
    - name: rollout-version
  metrics:
    - name: tacit
      # A poll that meets neither condition counts as inconclusive.
      successCondition: result.done && result.verdict.allowed
      failureCondition: result.done && !result.verdict.allowed
      consecutiveSuccessLimit: 1
      failureLimit: 0
      # Two hours, and then the rollout pauses. Keep inconclusiveLimit below count: at count, Argo before 1.8
      # calls an analysis successful if no limit was passed.
      interval: 30s
      count: 240
      inconclusiveLimit: 239
      # Argo tries again after 10 s, so this outlasts a restart of five minutes.
      consecutiveErrorLimit: 30
      provider:
        web:
          url: "{{args.gateway}}/v1/gates"
          method: POST
          # The first request plans the run.
          timeoutSeconds: 60
          headers:
            - {key: Authorization, value: "Bearer {{args.token}}"}
          jsonBody:
            model: "{{args.model}}"
            baseline: "{{args.baseline}}"
            # On the bundled set, these need a baseline that was run with --repeats 3.
            rules: {scope: SCOPE_THESE_ITEMS, maxDrop: 0.04, maxDropAt: {easy: 0.1}}
            requestId: "{{args.rollout-uid}}/{{args.rollout-version}}"
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: vlm
spec:
  selector:
    matchLabels: {app: vlm}
  template:
    metadata:
      labels: {app: vlm}
    spec:
      containers:
        - name: server
          image: your-model-server:1
  strategy:
    blueGreen:
      activeService: vlm
      previewService: vlm-preview
      prePromotionAnalysis:
        templates:
          - templateName: tacit-gate
        args:
          # The alias of a model whose base_url is the preview Service.
          - {name: model, value: vlm-preview}
          - {name: baseline, value: runs/YOUR-BASELINE}
          - name: rollout-uid
            valueFrom:
              fieldRef: {fieldPath: metadata.uid}
          # The pod hash comes back with a rollback, and the revision with a retry. This never does.
          # Without the leading dot, Argo allows only a few fields of metadata.
          - name: rollout-version
            valueFrom:
              fieldRef: {fieldPath: .metadata.resourceVersion}
