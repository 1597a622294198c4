# The models and suites of compose.gpu.yaml.
models:
  hf/HuggingFaceTB/SmolVLM-256M-Instruct: ["inference:50052"]
  hf/HuggingFaceTB/SmolVLM-500M-Instruct: ["inference-500m:50052"]

suites:
  nightly-gpu:
    models: [hf/HuggingFaceTB/SmolVLM-256M-Instruct, hf/HuggingFaceTB/SmolVLM-500M-Instruct]
    dataset: starter
    cron: "0 3 * * *"
    baseline: first
