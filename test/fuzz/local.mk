# `make fuzz` runs the libFuzzer targets, for FUZZ_SECONDS a run. An input that fails is left in
# test/fuzz/; give it to the target to repeat the failure.
FUZZ_CC = clang-22
FUZZ_SECONDS = 60
FUZZ_FLAGS = -std=c23 -pthread -g -O1 -fsanitize=fuzzer,address,undefined \
    -fno-sanitize-recover=all $(DEFS) $(LIBRARY_CPPFLAGS) -I$(srcdir)/test -I$(srcdir)/tools
FUZZERS = test/fuzz/core test/fuzz/format test/fuzz/settings
CLEANFILES += $(FUZZERS)

# The library is compiled again, with instrumentation; libcore.la stands for its headers.
test/fuzz/core: test/fuzz/core.c $(TOOL_READER_SOURCES) $(lib_libcore_la_SOURCES) lib/libcore.la
test/fuzz/format: test/fuzz/format.c test/text/format_case.c $(lib_libcore_la_SOURCES) lib/libcore.la
test/fuzz/settings: test/fuzz/settings.c lib/os/settings.c lib/os/message.c
$(FUZZERS):
	@$(MKDIR_P) $(@D)
	$(AM_V_CCLD)$(FUZZ_CC) $(FUZZ_FLAGS) -o $@ $(filter %.c,$^) $(lib_libcore_la_LIBADD)

FUZZ_OPTIONS = -max_total_time=$(FUZZ_SECONDS) -verbosity=0 -print_final_stats=1 \
    -artifact_prefix=test/fuzz/

# Under ASan tarn takes its red-zoned path by itself; TARN_CHECK=0 keeps it on the fast ones.
.PHONY: fuzz
fuzz: $(FUZZERS)
	test/fuzz/settings $(FUZZ_OPTIONS)
	test/fuzz/core $(FUZZ_OPTIONS) -close_fd_mask=2
	test/fuzz/format $(FUZZ_OPTIONS)
	TARN_CHECK=0 test/fuzz/format $(FUZZ_OPTIONS)
