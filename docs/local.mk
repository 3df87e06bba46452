# test/install/manual.py compiles each ```c block of README and docs/*.md, warnings as errors:
#
# - A block that defines main is a whole program. It is also run, and must exit with 0, unless the
#   line above the block is <!-- compile only -->.
# - Any other block is a fragment: either whole declarations and functions, or statements. It sees
#   tarn.h, the common C and POSIX headers, and `tarn_pool *pool`. Declare any other name that it
#   uses in the line above the block: <!-- given: int socket; size_t length; -->
#
# The first block of README must be examples/first.c. Each link must lead to a file and a heading
# that exist, and reference.md must list the settings that the library reads.

# The man pages come from the headers' comments. To read one before installing: man -M man tarn
documented_headers = $(filter-out %/base.h,$(tarninclude_HEADERS))

man/stamp: docs/man.awk $(tarninclude_HEADERS) Makefile
	$(AM_V_GEN)rm -rf man && $(MKDIR_P) man/man3 && \
	$(AWK) -v folder=man/man3 -v version='$(VERSION)' -f $(srcdir)/docs/man.awk \
	    $(addprefix $(srcdir)/,$(documented_headers)) && touch $@

noinst_DATA = man/stamp
CLEANFILES += man/stamp man/man3/*.3

install-data-local: man/stamp
	$(MKDIR_P) '$(DESTDIR)$(mandir)/man3'
	$(INSTALL_DATA) man/man3/*.3 '$(DESTDIR)$(mandir)/man3'

uninstall-local: man/stamp
	for page in man/man3/*.3; do rm -f '$(DESTDIR)$(mandir)'/"$${page#man/}"; done
