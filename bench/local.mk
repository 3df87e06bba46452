# `make bench` times tarn beside the peers that are installed, and `make bench-docs` also rewrites
# the figures and the chart of docs/performance.md. BENCH takes row names and the options of
# `bench/run --help`, as in: make bench BENCH='churn alloc --seed 7'
RUN_BENCH = CC='$(CC)' python3 $(srcdir)/bench/run . $(BENCH)

.PHONY: bench bench-docs
bench: $(lib_LTLIBRARIES)
	@$(RUN_BENCH)
bench-docs: $(lib_LTLIBRARIES)
	@$(RUN_BENCH) --write-docs

# Apache httpd with and without the drop-in. BENCH takes the arguments of `bench/httpd --help`.
.PHONY: bench-httpd
if HAVE_APR
bench-httpd: $(lib_LTLIBRARIES)
	@CC='$(CC)' python3 $(srcdir)/bench/httpd lib/.libs/libtarn-apr.so $(BENCH)
endif

TESTS += bench/report_test.py
