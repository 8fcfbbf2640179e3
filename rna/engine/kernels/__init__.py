"""The loops that Numba compiles. They check no bounds and allocate nothing: callers do both."""
