PYTHON ?= python3
# The release that the tests and the published figures use. `make test TORCH=torch` takes the newest.
TORCH ?= torch==2.13.0
BIN := .venv/bin
DEMO := build/demo

.PHONY: install demo test test-oldest lint

install: .venv/installed

.venv/installed: setup.cfg pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet '$(TORCH)' --editable '.[dev]'
	touch $@

demo: install
	rm -rf $(DEMO)
	$(BIN)/python data_scripts/synthetic.py $(DEMO)/corpus
	$(BIN)/hf-nat train --data $(DEMO)/corpus --source-lang src --target-lang tgt --output-dir $(DEMO)/model \
		--epochs 3 --finetune-epochs 1
	@echo; echo "The model just trained, on a made-up language:"
	@head -n 3 $(DEMO)/corpus/val.src > $(DEMO)/made-up.txt
	@$(call show,$(DEMO)/model,$(DEMO)/made-up.txt)
	@echo; echo "The shipped English-German model:"
	@printf '%s\n' "A dog runs across a green field." "Two children are playing with a red ball on the beach." \
		"A woman in a blue jacket is reading a book. An old man sits next to her." > $(DEMO)/english.txt
	@$(call show,model_cards/cmlm-multi30k-en-de,$(DEMO)/english.txt)

# Translate file $2 with model $1, and print each line above its translation.
show = $(BIN)/hf-nat translate $1 < $2 > $2.out && sed 's/^/  -> /' $2.out | paste -d '\n' $2 -

test: install
	$(BIN)/pytest

# The same tests on the oldest Transformers that setup.cfg allows. Its huggingface_hub lacks the newer one's pytest plugin.
test-oldest: install
	$(BIN)/pip install --quiet --upgrade --target build/oldest 'transformers==5.17.0'
	PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 PYTHONPATH=$(CURDIR)/build/oldest $(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
