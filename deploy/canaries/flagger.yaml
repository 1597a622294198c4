# Sends the new pods no traffic until Tacit has compared them with a baseline. See docs/canaries.md.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata:
  name: vlm
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: vlm}
  service:
    port: 8000
  analysis:
    interval: 30s
    # For your own metrics. Waiting for Tacit counts as no failed check.
    threshold: 5
    stepWeight: 20
    maxWeight: 60
    webhooks:
      # Flagger's checksum comes back when a spec does. These two tell Tacit that a rollout is new.
      - name: tacit-new-rollout
        type: confirm-rollout
        url: http://tacit-gateway.tacit:8050/v1/hooks/flagger/reset
        timeout: 10s
        retries: 2
        metadata: &tacit
          # The alias of a model whose base_url is the Service vlm-canary.
          model: vlm-canary
          baseline: runs/YOUR-BASELINE
          # On the bundled set, these need a baseline that was run with --repeats 3.
          rules: '{"scope": "SCOPE_THESE_ITEMS", "maxDrop": 0.04, "maxDropAt": {"easy": 0.1}}'
          # A submitter's. Flagger sends no header and reads no Secret; Flux can substitute it.
          token: ${TACIT_TOKEN}
      - name: tacit-new-revision
        type: event
        url: http://tacit-gateway.tacit:8050/v1/hooks/flagger/reset
        timeout: 5s
        metadata: *tacit
      - name: tacit-traffic
        type: confirm-traffic-increase
        url: http://tacit-gateway.tacit:8050/v1/hooks/flagger
        timeout: 10s
        muteAlert: true
        metadata: *tacit
      # Blue/green and A/B rollouts are held only here.
      - name: tacit-promotion
        type: confirm-promotion
        url: http://tacit-gateway.tacit:8050/v1/hooks/flagger
        timeout: 10s
        metadata: *tacit
      # Without it, a rollout that Tacit does not allow would wait for ever.
      - name: tacit-rollback
        type: rollback
        url: http://tacit-gateway.tacit:8050/v1/hooks/flagger/rollback
        timeout: 10s
        metadata: *tacit
