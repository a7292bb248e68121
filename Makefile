PYTHON ?= python3
VENV ?= .venv
PACKAGE ?= --editable .
STROKEWISE_DATA ?= ../shared/data
export STROKEWISE_DATA

BIN = $(VENV)/bin
MODELS = runtime/strokewise/models
BUNDLES = $(notdir $(wildcard $(MODELS)/*))
KERNELS = $(shell find csrc tests/native -name '*.?pp' -o -name '*.cu*' -o -name '*.h')
BUILD = $(KERNELS) CMakeLists.txt pyproject.toml setup.py
SANITIZERS = tests/kernels/test_sanitizers.py
# The version that trained the shipped bundles.
TORCH = torch==2.13.0

.PHONY: demo dependencies test gpu lint benchmark pictures models

demo: $(VENV)/.demo
	mkdir -p out
	$(BIN)/python -c "import PIL.Image, skimage.data; PIL.Image.fromarray(skimage.data.astronaut()).save('out/photo.png')"
	$(BIN)/strokewise fit out/photo.png -n 300 -o out/photo.svg
	@echo "Wrote out/photo.svg"

# The tests with sanitizers mostly wait for their builds, so they run beside the rest.
test: $(VENV)/.dev
	$(BIN)/pytest $(SANITIZERS) >$(VENV)/sanitizers.log 2>&1 & \
	  $(BIN)/pytest --ignore $(SANITIZERS); rest=$$?; wait $$!; sanitized=$$?; \
	  cat $(VENV)/sanitizers.log; exit $$((rest || sanitized))

gpu: export STROKEWISE_GPU = 1
gpu: $(VENV)/.gpu
	$(BIN)/pytest tests/backends tests/trainer -k "gpu or cuda"
	$(BIN)/python -m benchmarks.gpu

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/clang-format --dry-run --Werror $(KERNELS)

benchmark: $(VENV)/.dev
	$(BIN)/python -m benchmarks.peers
	$(BIN)/python -m benchmarks.controllers
	$(BIN)/python -m benchmarks.throughput
	$(BIN)/python -m benchmarks.arrays
	$(BIN)/python -m benchmarks.paper
	$(BIN)/python -m benchmarks.series
	$(BIN)/python -m benchmarks.refit
	$(BIN)/python -m benchmarks.rasterizer
	$(BIN)/python -m benchmarks.large
	$(BIN)/python -m benchmarks.own_bases
	$(BIN)/python -m benchmarks.controls
	$(BIN)/python -m benchmarks.tracing
	$(BIN)/python -m benchmarks.printing
	$(BIN)/python -m benchmarks.placeholders
	$(BIN)/python -m benchmarks.video
	$(BIN)/python -m benchmarks.batch
	$(BIN)/python -m benchmarks.scaling
	$(BIN)/python -m benchmarks.latency

pictures: $(VENV)/.dev
	$(BIN)/python -m docs.pictures

models: $(BUNDLES:%=model-%)

model-functions model-ramp: model-%: $(VENV)/.dev
	$(BIN)/strokewise-train $* -o $(MODELS)/$* --threads 1 --parsimony 0.5

model-triangle: TRAINING = --controller-steps 32000
model-%: $(VENV)/.dev
	$(BIN)/strokewise-train $* --images $(STROKEWISE_DATA)/train -o $(MODELS)/$* --threads 1 $(TRAINING)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# All that the tests need but the package itself, so that CI can install it while that is built.
dependencies: | $(BIN)/python
	$(BIN)/python -c "import tomllib; p = tomllib.load(open('pyproject.toml', 'rb'))['project']; \
	  print(*sum(p['optional-dependencies'].values(), p['dependencies']), sep='\n')" \
	  | grep -v '^strokewise' >$(VENV)/dependencies.txt
	$(BIN)/pip install --quiet --requirement $(VENV)/dependencies.txt $(TORCH)

$(VENV)/.demo: $(BUILD) | $(BIN)/python
	$(BIN)/pip install --quiet $(PACKAGE) scikit-image
	touch $@

$(VENV)/.dev: $(BUILD) | $(BIN)/python
	$(BIN)/pip install --quiet $(PACKAGE)'[dev]' $(TORCH)
	touch $@ $(VENV)/.demo

# The two builds of ONNX Runtime share their files, and installing us brings the CPU's back.
$(VENV)/.gpu: $(VENV)/.dev
	if nvidia-smi -L; then $(BIN)/pip uninstall --quiet --yes onnxruntime onnxruntime-gpu && \
	  $(BIN)/pip install --quiet 'onnxruntime-gpu[cuda,cudnn]' && touch $@; fi
