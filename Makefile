PYTHON ?= python3

.PHONY: test slow thesis wheel bench

test slow thesis wheel bench:
	$(PYTHON) make.py $@
