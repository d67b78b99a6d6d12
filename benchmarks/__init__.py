"""Measurements of speed and size. docs/benchmarks.md has their figures."""
