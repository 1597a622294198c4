"""Root finding."""

from collections.abc import Callable


def root_between(function: Callable[[float], float], low: float, high: float, tolerance: float) -> float:
    # Importing this takes a third of a second, which every command that prints a report would pay.
    from scipy.optimize import brentq

    return float(brentq(function, low, high, xtol=tolerance))
