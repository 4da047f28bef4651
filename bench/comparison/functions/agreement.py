"""Whether a peer's results are libivyc's."""

import numpy as np

from .sides import Array
from .work import Agreement

# Of the largest magnitude. The peers add up a million float32 values in float32.
TOLERANCE = 2e-3
STANDARD_ERRORS = 6


def _same_distribution(ours: Array, theirs: Array) -> bool:
    spread = max(ours.std(), theirs.std())
    allowed = STANDARD_ERRORS * spread * np.sqrt(2 / ours.size)
    return bool(
        abs(ours.mean() - theirs.mean()) <= allowed and abs(ours.std() - theirs.std()) <= allowed
    )


def agree(ours: list[Array], theirs: list[Array], agreement: Agreement) -> bool:
    """A peer may give only the first of the results."""
    if agreement is Agreement.NONE:
        return True
    pairs = list(zip(ours, theirs, strict=False))
    for our, their in pairs[1:2] if agreement is Agreement.SPECTRUM else pairs:
        a, b = our.astype(np.float64).ravel(), their.astype(np.float64).ravel()
        if a.size != b.size:
            return False
        if agreement is Agreement.MAGNITUDES:
            a, b = abs(a), abs(b)
        if agreement is Agreement.MOMENTS:
            if not _same_distribution(a, b):
                return False
        elif not np.allclose(
            a, b, rtol=0, atol=TOLERANCE * np.nanmax(abs(b), initial=0), equal_nan=True
        ):
            return False
    return bool(pairs)
