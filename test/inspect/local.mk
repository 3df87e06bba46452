# Tests of statistics, dumps, checked mode and the profiler.
