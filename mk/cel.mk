# make test-cel  CEL's conformance suite, which npm installs into build/cel

CEL_EVALUATOR = build/asan/test/cel/evaluate

build/cel/cases.json: $(addprefix test/cel/,package.json package-lock.json export.mjs)
	@mkdir -p $(@D)
	cp -f $^ $(@D)
	cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel=error
	node $(@D)/export.mjs >$@

$(CEL_EVALUATOR): %: %.o build/asan/core.a
	$(CC) $(SANITIZE) -o $@ $^ $(FLOW_LIBS)

ifneq ($(shell command -v npm),)
test-cel: $(CEL_EVALUATOR) build/cel/cases.json
	$(PYTHON3) test/cel/conformance.py $^ docs/expressions.md
else
test-cel:
	@echo "SKIPPED: CEL's conformance suite needs npm"
endif
