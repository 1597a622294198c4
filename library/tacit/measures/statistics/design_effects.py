"""How much less the answers in a small part of a run tell, because those of one cluster go together."""

import numpy as np

from tacit.measures.statistics.intervals import Codes, Numbers

_ROUNDING = 1e-9


def design_effects(values: Numbers, parts: Codes, clusters: Codes) -> Numbers:
    """For each part, the variance of its mean over what independent values would give. At least 1.

    A few clusters say little about how clusters vary, so a part takes the larger of its own figure and that
    of all parts together. One cluster is one observation.
    """
    sizes = np.bincount(parts)
    residuals = values - (np.bincount(parts, values) / np.maximum(sizes, 1))[parts]
    cells, cell_of = np.unique(clusters * len(sizes) + parts, return_inverse=True)
    cluster_counts = np.bincount(cells % len(sizes))
    independent = np.bincount(parts, residuals**2) * sizes / np.maximum(sizes - 1, 1)
    squares = np.bincount(cells % len(sizes), np.bincount(cell_of, residuals) ** 2)
    clustered = squares * cluster_counts / np.maximum(cluster_counts - 1, 1)
    several = cluster_counts > 1
    pooled = clustered[several].sum() / max(independent[several].sum(), _ROUNDING)
    own = clustered / np.maximum(independent, _ROUNDING)
    return np.asarray(np.maximum(np.where(several, np.maximum(own, pooled), sizes), 1))
