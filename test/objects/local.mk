# Tests of objects, of wiping and of the C++ header.
SUITES += test/objects/objects test/objects/holding test/objects/wiping
test_objects_objects_LDADD = $(API_SUITE_LIBS)
test_objects_holding_LDADD = $(API_SUITE_LIBS)
test_objects_wiping_LDADD = $(API_SUITE_LIBS)

SUITES += test/objects/leaving test/objects/watching
test_objects_leaving_CFLAGS = $(AM_CFLAGS) -fexceptions
test_objects_leaving_LDADD = $(API_SUITE_LIBS)
test_objects_watching_LDADD = $(API_SUITE_LIBS)

TESTS += test/objects/cxx.sh test/objects/libraries.sh
