# Tests of the APR drop-in.
