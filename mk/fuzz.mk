# make fuzz                          builds each test/fuzz/NAME.c with clang, as build/fuzz/NAME
# make fuzz/NAME [FUZZ_SECONDS=600]  runs one, with the words of test/fuzz/NAME.dict if that exists

FUZZ_CC ?= clang
FUZZ_SECONDS ?= 600
FUZZ_NAMES = $(basename $(notdir $(wildcard test/fuzz/*.c)))
.PHONY: fuzz $(FUZZ_NAMES:%=fuzz/%)

fuzz: $(FUZZ_NAMES:%=build/fuzz/%)

build/fuzz/%.o: %.c
	@mkdir -p $(@D)
	$(FUZZ_CC) $(FLOW_CPPFLAGS) -std=c11 -g -MD -MP $(SANITIZE) -fsanitize=fuzzer-no-link -c -o $@ $<

build/fuzz/core.a: $(CORE_SOURCES:%.c=build/fuzz/%.o)
	rm -f $@
	$(AR) crs $@ $^

$(FUZZ_NAMES:%=build/fuzz/%): build/fuzz/%: build/fuzz/test/fuzz/%.o build/fuzz/core.a
	$(FUZZ_CC) $(SANITIZE) -fsanitize=fuzzer -o $@ $^ $(FLOW_LIBS)

$(FUZZ_NAMES:%=fuzz/%): fuzz/%: build/fuzz/%
	@mkdir -p $<.corpus
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -artifact_prefix=$<- \
		$(addprefix -dict=,$(wildcard test/fuzz/$*.dict)) $<.corpus

-include $(wildcard build/fuzz/*/*/*.d)
