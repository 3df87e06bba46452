# Tests of each tier alone.
