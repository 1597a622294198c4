"""Early stopping: grow the sample in stages until accuracy is known well enough.

The rule looks only at the width of each interval, never at where it lies, so looking does not steer the
result. benchmarks/statistics_simulation.py measures its coverage.
"""

import math
from collections.abc import Iterable

from tacit.measures.statistics.intervals import ClusterTotals, bounded_mean

# A small sample's guess at the need is noisy, and items that were asked cannot be unasked.
_MOST_GROWTH = 3.0
# Without a smallest step, a run could creep up to its target one cluster at a time.
_LEAST_GROWTH = 1.02


def items_needed(samples: Iterable[ClusterTotals], half_width: float, asked: int, available: int) -> int:
    """The total number of items for the next stage; `asked` itself once the run may stop.

    `samples` holds, for each shot count, the safe choices among its scored answers. A shot count that scored
    nothing, as when its prompts overflow, does not keep the run going.
    """
    widest = _widest(samples)
    if widest is None or widest <= half_width or asked >= available:
        return asked
    growth = max(min(widest / half_width, math.sqrt(_MOST_GROWTH)) ** 2, _LEAST_GROWTH)
    return min(available, math.ceil(asked * growth))


def precision_reached(samples: Iterable[ClusterTotals], half_width: float) -> bool:
    """Whether something was scored, and every shot count that scored is known to `half_width`."""
    widest = _widest(samples)
    return widest is not None and widest <= half_width


def _widest(samples: Iterable[ClusterTotals]) -> float | None:
    return max((bounded_mean(sample, 0, 1).half_width for sample in samples if sample.count), default=None)
