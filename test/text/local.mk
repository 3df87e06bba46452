# Strings, formatting and settings.
SUITES += test/text/format test/text/settings test/text/strings
test_text_format_SOURCES = test/text/format.c test/text/format_case.c
test_text_format_LDADD = $(API_TEST_LIBS)
test_text_settings_LDADD = $(TIER_TEST_LIBS)
test_text_strings_LDADD = $(API_TEST_LIBS)
