"""The rules, as compiled kernels. Kernels check nothing: their callers check all input."""
