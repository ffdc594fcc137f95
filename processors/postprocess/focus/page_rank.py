"""PageRank, by power iteration over a sparse matrix in coordinate form."""

import numpy as np
from numpy.typing import NDArray

DAMPING = 0.85
_TOLERANCE = 1e-7
_MAX_ROUNDS = 100


def page_rank(sources: NDArray[np.intp], targets: NDArray[np.intp], nodes: int) -> NDArray[np.float64]:
    """The ranks add up to 1. A node without links passes its rank on to all alike."""
    shares = DAMPING / np.maximum(np.bincount(sources, minlength=nodes), 1)
    ranks = np.full(nodes, 1 / nodes)
    for _ in range(_MAX_ROUNDS):
        passed_on = np.bincount(targets, (ranks * shares)[sources], nodes)
        before, ranks = ranks, passed_on + (1 - passed_on.sum()) / nodes
        if np.abs(ranks - before).sum() < _TOLERANCE:
            break
    return ranks
