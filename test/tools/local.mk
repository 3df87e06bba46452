# tarn-inspect, on running processes and on core files.
check_PROGRAMS += test/tools/subject
test_tools_subject_LDADD = lib/libtarn.la -ldl

TESTS += test/tools/processes.py test/tools/cores.py
