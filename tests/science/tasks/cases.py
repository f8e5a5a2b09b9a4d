"""Splits a test's cases between the default suite and the slow one."""

import pytest


def slow(*cases):
    """Marks cases as slow. A tuple is one case of several arguments."""
    return [pytest.param(*(case if isinstance(case, tuple) else [case]), marks=pytest.mark.slow) for case in cases]


def slow_except(cases, *quick):
    return [*quick, *slow(*(case for case in cases if case not in quick))]
