# Model-based, threaded and fault-injection tests.
