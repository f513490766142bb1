"""Measures what profiling costs, beside other profilers. Run it with scripts/bench."""
