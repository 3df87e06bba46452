# Tests of objects, of wiping and of the C++ header.
SUITES += test/objects/objects test/objects/holding test/objects/wiping
test_objects_objects_LDADD = $(API_SUITE_LIBS)
test_objects_holding_LDADD = $(API_SUITE_LIBS)
test_objects_wiping_LDADD = $(API_SUITE_LIBS)
