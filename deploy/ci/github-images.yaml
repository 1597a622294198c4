# An example GitHub Actions workflow for your clone of Tacit: copy it to .github/workflows/.
#
# For a tag such as v0.1.0, it tests the images and pushes REGISTRY/NAMESPACE/tacit-TARGET:0.1.0.
# Set the repository variables IMAGE_REGISTRY (the host), IMAGE_NAMESPACE (in lower case) and REGISTRY_USER,
# and the secret REGISTRY_PASSWORD.
name: Publish the images

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # The runner has PostgreSQL and Compose, but Compose only as a plug-in of `docker`.
      - run: printf '#!/bin/sh\nexec docker compose "$@"\n' | sudo install /dev/stdin /usr/local/bin/docker-compose
      - run: make test-images

  publish:
    needs: test
    runs-on: ubuntu-latest
    strategy:
      matrix:
        target: [services, inference-cpu, inference-cuda]
    env:
      REGISTRY: ${{ vars.IMAGE_REGISTRY }}
      IMAGE: ${{ vars.IMAGE_REGISTRY }}/${{ vars.IMAGE_NAMESPACE }}/tacit-${{ matrix.target }}
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      # Without a host, Docker would send the password to its default registry.
      - name: Sign in
        env:
          USER_NAME: ${{ vars.REGISTRY_USER }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: printenv PASSWORD | docker login "${REGISTRY:?set IMAGE_REGISTRY}" --username "$USER_NAME" --password-stdin
      - name: Build
        run: docker build --file deploy/Dockerfile --target "$TARGET" --tag "$IMAGE:${GITHUB_REF_NAME#v}" .
      - name: Push
        run: docker push "$IMAGE:${GITHUB_REF_NAME#v}"
