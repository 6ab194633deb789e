"""Benchmarks. Run each from the root of the checkout as `python -m benchmarks.NAME`."""

from raterwise.engine.compiled import compile_from_now_on

compile_from_now_on()  # So that one call warms a function up. `first_run` times the other case.
