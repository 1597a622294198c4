# `make run` and `make test` need only Python 3.11 or later, make and a network. `make help` lists the rest.
PYTHON ?= python3

BIN := .venv/bin
PIP_INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
TORCH := $(shell grep '^torch==' constraints.txt)
# Not awq, which conflicts with the tested versions, nor torchvision, which must match the build of torch.
TEST_EXTRAS = $(shell $(BIN)/python -c "import tomllib; \
	extras = tomllib.load(open('pyproject.toml', 'rb'))['project']['optional-dependencies']; \
	print(*sorted(extras.keys() - {'awq', 'torchvision'}), sep=',')")
WITH_TOOLS := PATH="$(CURDIR)/.tools/bin:$$PATH"
API_IMAGE := tests/deploy/api.binpb

.PHONY: run test test-all test-external test-images lint format stubs docs api-image constraints install tools help

run: .venv/.run ## Score SmolVLM-256M on a sample of the starter set
	$(BIN)/tacit run --model hf/HuggingFaceTB/SmolVLM-256M-Instruct --model-arg do_image_splitting=false \
		--limit 12 --out out/starter --fresh

test: install ## Run the tests that need only Python packages
	$(BIN)/pytest -m "not external" $(PYTEST_ARGS)

test-all: test test-external ## Run every test

test-external: install tools ## Run the tests that need PostgreSQL, Prometheus, Triton, a browser or another program
	$(WITH_TOOLS) $(BIN)/pytest -m external $(PYTEST_ARGS)

test-images: install ## Build the images with Docker or buildah, and score SmolVLM inside them
	@scripts/install_tools.sh docker-compose initdb
	$(BIN)/pytest --capture=no --quiet tests/deploy/in_images.py $(PYTEST_ARGS)

lint: install ## Check style, types, imports, the API's compatibility and the stubs
	@scripts/install_tools.sh buf
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(WITH_TOOLS) buf lint
	$(WITH_TOOLS) buf breaking --against $(API_IMAGE)
	$(BIN)/python scripts/generate_stubs.py --check
	$(BIN)/mypy

format: install ## Format the code and apply ruff's safe fixes
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

stubs: install ## Generate the Python stubs from the .proto files
	$(BIN)/python scripts/generate_stubs.py

docs: install ## Write the settings reference from the types
	$(BIN)/python scripts/settings_page.py

api-image: ## Record today's .proto files as the API that later changes must not break
	@scripts/install_tools.sh buf
	$(WITH_TOOLS) buf build --exclude-source-info --output $(API_IMAGE)

constraints: ## Record the package versions in .venv as the tested ones
	echo '# The tested versions, for make, CI and the images. `make constraints` writes this file.' > constraints.txt
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' >> constraints.txt

install: .venv/.dev ## Create .venv with the extras that the tests need

tools: ## Install the programs that the external tests need, or say which are missing
	@PYTHON=$(PYTHON) scripts/install_tools.sh

help: ## List the targets
	@awk -F':.*## ' '/^[a-z-]+:.*## / {printf "%-15s %s\n", $$1, $$2}' Makefile

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Tacit needs Python 3.11 or later. Name one: make PYTHON=python3.12" >&2; exit 1; }
	$(PYTHON) -m venv .venv

# On Linux, PyPI's torch brings gigabytes of CUDA. Without a GPU, take the CPU build: from pip's own indexes
# if they have it, else from PyTorch's index, which uv knows. If neither answers, the next step takes PyPI's.
.venv/.torch: constraints.txt | $(BIN)/pip
	@echo "Installing into .venv. The first time takes a few minutes."
	@if [ "$$(uname)" = Linux ] && ! nvidia-smi >/dev/null 2>&1; then \
		$(PIP_INSTALL) $(TORCH)+cpu 2>/dev/null || \
		{ $(PIP_INSTALL) uv && $(BIN)/uv pip install --python $(BIN)/python --torch-backend cpu $(TORCH); } || \
		echo "No CPU build of torch could be fetched, so the larger default build follows." >&2; \
	fi
	@touch $@

.venv/.run: pyproject.toml .venv/.torch
	$(PIP_INSTALL) --editable '.[local]'
	@touch $@

.venv/.dev: pyproject.toml .venv/.torch
	$(PIP_INSTALL) --editable '.[$(TEST_EXTRAS)]'
	@touch .venv/.run $@
