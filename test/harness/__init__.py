"""Throwaway databases and mocks, shared by the tests, the examples and the benchmarks."""
