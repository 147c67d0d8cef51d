"""Counts bank conflicts, which shared memory and the L1 cache have alike."""

import numpy as np
from numpy.typing import NDArray

WARP = 32
LINE = 128  # bytes across all banks
_BANK = 4  # bytes


def bank_passes(addresses: NDArray[np.int64], size: int) -> NDArray[np.float64]:
    """The mean for one warp's access of `size` bytes a lane. The last axis of `addresses` lists whole warps.

    Lanes that want one word share a pass, and wide accesses are served a few lanes at a time.
    """
    width = max(size, _BANK)
    lanes = LINE // width
    words = np.sort((addresses // width).reshape(-1, lanes))
    is_new = np.diff(words, prepend=words[:, :1] - 1) != 0
    bins = np.arange(len(words))[:, None] * lanes + words % lanes
    worst = np.bincount(bins[is_new], minlength=words.size).reshape(*addresses.shape[:-1], -1, lanes).max(axis=-1)
    return np.asarray(worst.sum(axis=-1) * WARP / addresses.shape[-1])
