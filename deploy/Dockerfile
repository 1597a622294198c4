# Built from the repository's root with `docker build -f deploy/Dockerfile --target TARGET .`
#   services        gateway, orchestrator, scoring, the client, and inference for remote models; no torch
#   inference-cpu   inference with torch for the CPU
#   inference-cuda  inference with torch for NVIDIA GPUs
#   triton-server   a Triton server with SmolVLM, for Compose's triton profile
# Each image has one layer of packages and one of Tacit, so a change of code builds and pulls only the second.
ARG PYTHON_IMAGE=python:3.11-slim-bookworm

FROM ${PYTHON_IMAGE} AS build
RUN pip install --no-cache-dir 'uv>=0.8,<1' && python -m venv /opt/tacit
ENV VIRTUAL_ENV=/opt/tacit UV_CONSTRAINT=/src/constraints.txt UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
WORKDIR /src

FROM build AS code
COPY . .
RUN python -m venv --clear --without-pip /opt/tacit && uv pip install --no-deps .

FROM build AS packages-services
COPY constraints.txt pyproject.toml ./
RUN uv pip install -r pyproject.toml --extra bedrock --extra postgres --extra s3 --extra traces --extra triton --extra vertex

FROM build AS packages-cpu
COPY constraints.txt ./
# Both from PyTorch's own index. PyPI's torchvision does not import beside a CPU build, and then no model loads.
ARG CPU_TORCH="--torch-backend cpu torch torchvision"
RUN uv pip install $CPU_TORCH
COPY pyproject.toml ./
RUN uv pip install -r pyproject.toml --extra local --extra traces

# PyPI's torch brings its own CUDA libraries; the host supplies only the driver.
FROM build AS packages-cuda
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev libpcre2-dev pkg-config
COPY constraints.txt pyproject.toml ./
# gptqmodel, for AWQ, compiles a part. It asks for another NumPy and protobuf than the tested ones, but runs with them.
RUN uv pip install -r pyproject.toml --extra local --extra traces torchvision \
    && uv pip install --override constraints.txt gptqmodel==7.6.0 \
    && /opt/tacit/bin/python -c "import torch; assert torch.version.cuda, 'the index gave a CPU build of torch'"

# NVIDIA's Triton server for Python pins NumPy 1, so it has an environment of its own.
FROM build AS packages-triton
COPY deploy/triton/requirements.txt ./
RUN python -m venv /opt/triton && /opt/triton/bin/pip install --no-cache-dir -r requirements.txt

FROM ${PYTHON_IMAGE} AS runtime
# A new volume takes its owner from the folder that it is mounted on.
RUN groupadd --gid 10001 tacit && useradd --uid 10001 --gid 10001 --create-home tacit \
    && install -d -o tacit -g tacit /var/lib/tacit /var/cache/tacit
ENV PATH=/opt/tacit/bin:$PATH PYTHONUNBUFFERED=1 HF_HOME=/var/cache/tacit
WORKDIR /var/lib/tacit
ENTRYPOINT ["tacit"]

FROM runtime AS inference-cuda
# torch compiles some GPU kernels on first use.
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev && rm -r /var/lib/apt/lists/*
# GKE mounts the driver in /usr/local/nvidia, and leaves it to the image to look there.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility PATH=$PATH:/usr/local/nvidia/bin \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib:/usr/local/nvidia/lib64
COPY --from=packages-cuda /opt/tacit /opt/tacit
COPY --from=code /opt/tacit /opt/tacit
USER 10001:10001
HEALTHCHECK --timeout=20s --start-period=30m CMD ["tacit", "health", "127.0.0.1:50052"]
CMD ["serve", "inference"]

FROM runtime AS inference-cpu
COPY --from=packages-cpu /opt/tacit /opt/tacit
COPY --from=code /opt/tacit /opt/tacit
USER 10001:10001
HEALTHCHECK --timeout=20s --start-period=30m CMD ["tacit", "health", "127.0.0.1:50052"]
CMD ["serve", "inference"]

FROM inference-cpu AS triton-server
COPY --from=packages-triton /opt/triton /opt/triton
COPY deploy/triton /etc/triton
# The model imports torch and transformers from Tacit's environment.
ENV PYTHONPATH=/opt/tacit/lib/python3.11/site-packages
HEALTHCHECK --timeout=20s --start-period=30m \
    CMD ["python", "-c", "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/v2/health/ready')"]
ENTRYPOINT ["/opt/triton/bin/python", "/etc/triton/serve.py"]
CMD ["/etc/triton/models", "--allow-metrics=false"]

FROM runtime AS services
COPY --from=packages-services /opt/tacit /opt/tacit
COPY --from=code /opt/tacit /opt/tacit
USER 10001:10001
HEALTHCHECK --timeout=20s --start-period=2m CMD ["tacit", "health", "127.0.0.1:50051"]
CMD ["serve", "orchestrator"]
