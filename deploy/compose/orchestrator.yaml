# The models and suites of compose.yaml. After a change: docker compose restart orchestrator
models:
  hf/HuggingFaceTB/SmolVLM-256M-Instruct: ["inference:50052"]

suites:
  nightly:
    models: [hf/HuggingFaceTB/SmolVLM-256M-Instruct]
    dataset: starter
    cron: "0 3 * * *"
    settings: {limit: 48}
    baseline: first
