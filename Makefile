PYTHON ?= python3

.PHONY: test thesis wheel bench

test thesis wheel bench:
	$(PYTHON) make.py $@
