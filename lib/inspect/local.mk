# Statistics, dumps, reports and the profiler: more sources of lib/libcore.la.
