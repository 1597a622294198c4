# Two models, each in its own container on its own NVIDIA GPU:
#   docker compose -f compose.yaml -f compose.gpu.yaml up --build
# With device=cuda a container that sees no GPU refuses to start, and never falls back to the CPU.
x-cuda-image: &cuda-image
  build: {context: ., dockerfile: deploy/Dockerfile, target: inference-cuda}

x-cuda-model-args: &cuda-model-args '{"device": "cuda", "do_image_splitting": false}'

services:
  inference:
    <<: *cuda-image
    # Its own name, so that the CPU image is never taken for this one.
    image: tacit-inference-cuda
    pull_policy: build
    environment:
      TACIT_MODEL_ARGS: *cuda-model-args
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, device_ids: ["${FIRST_GPU:-0}"], capabilities: [gpu]}]

  inference-500m:
    <<: *cuda-image
    extends: {file: compose.yaml, service: inference}
    environment:
      TACIT_MODEL: hf/HuggingFaceTB/SmolVLM-500M-Instruct
      TACIT_MODEL_ARGS: *cuda-model-args
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, device_ids: ["${SECOND_GPU:-1}"], capabilities: [gpu]}]

  orchestrator:
    volumes:
      - ./deploy/compose/orchestrator.gpu.yaml:/etc/tacit/orchestrator.yaml:ro
