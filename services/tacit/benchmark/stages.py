"""Where a run with a target precision starts."""

import math

_Z_95 = 1.959964
_FEWEST_ITEMS = 100


def first_stage_items(half_width: float, available: int) -> int:
    """How many items to ask before the first look at the answers.

    It is a quarter of what independent items need at an accuracy of 0.5: enough to estimate the real need,
    and too many for a lucky start to end the run.
    """
    # The cap keeps the square of a tiny half-width from overflowing.
    root = min(_Z_95 / 4 / half_width, available)
    return min(available, max(_FEWEST_ITEMS, math.ceil(root**2)))
