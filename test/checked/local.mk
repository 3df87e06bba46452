# Checked mode, and what the sanitizers and Valgrind see.
SUITES += test/checked/checked
test_checked_checked_SOURCES = test/checked/checked.c test/checked/misuses.c test/checked/workout.c
test_checked_checked_LDADD = $(API_TEST_LIBS)

check_PROGRAMS += test/checked/subject
test_checked_subject_SOURCES = \
    test/checked/losses.c test/checked/misuses.c test/checked/subject.c test/checked/workout.c
test_checked_subject_LDADD = lib/libtarn.la

TESTS += \
    test/checked/asan.sh \
    test/checked/lsan.sh \
    test/checked/msan.sh \
    test/checked/site.sh \
    test/checked/tsan.sh \
    test/checked/valgrind.sh
