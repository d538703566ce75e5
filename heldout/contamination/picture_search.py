"""Compares an image with others, and searches for a video inside others, by their hashes."""

from collections.abc import Iterator

import numpy as np
from numba import njit

from heldout.contamination.pictures import BITS, HASHES_A_SECOND, SPAN, STRIDE, TILES, Picture
from heldout.contamination.words import Array

_FEWEST_MOMENTS = 4
_MOMENT_SLACK = 2
"""One moment may differ this many times more than the moments may on average."""


def image_similarities(image: Picture, others: Array) -> Array:
    """Of the two tiles that differ most: one object that has moved on the same table changes two, and no more."""
    distances = np.bitwise_count(others.reshape(-1, TILES, BITS // 64) ^ image.words).sum(axis=2, dtype=np.uint16)
    similarities: Array = 1 - np.sort(distances, axis=1)[:, -2:].mean(axis=1) / BITS
    return similarities


def matching_videos(video: Picture, held_out: Array, bounds: Array, least: float) -> Iterator[tuple[int, float, str]]:
    """The videos in `held_out` that a thinned video repeats: each one's place, the similarity and the evidence."""
    found = _align(video.words.copy(), held_out, bounds, int(_MOMENT_SLACK * (1 - least) * BITS))
    for place in np.flatnonzero((found[:, 0] > 0) & (found[:, 1] <= (1 - least) * BITS * found[:, 0])):
        moments, distance, offset, first, last = found[place]
        start, end = first * STRIDE, last * STRIDE + SPAN
        own, other = (f"{(start + s) / HASHES_A_SECOND:.1f}–{(end + s) / HASHES_A_SECOND:.1f} s" for s in (0, offset))
        yield int(place), float(1 - distance / moments / BITS), f"its frames at {own} are the held-out video's {other}"


@njit(cache=True, nogil=True, inline="always")
def _ones(bits: np.uint64) -> np.int64:
    bits -= bits >> np.uint64(1) & np.uint64(0x5555555555555555)
    bits = (bits & np.uint64(0x3333333333333333)) + (bits >> np.uint64(2) & np.uint64(0x3333333333333333))
    bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64(bits * np.uint64(0x0101010101010101) >> np.uint64(56))


@njit(cache=True, nogil=True)
def _align(thinned: Array, held_out: Array, bounds: Array, most_bits: int) -> Array:
    """For each held-out video, at its best offset: moments that match, their distance, the offset, the first and last.

    At least 80% of the moments that move in both must match, and those must be half of the shorter video's motion.
    """
    found = np.zeros((len(bounds) - 1, 5), np.int64)
    own_motion = 0
    for at in range(len(thinned)):
        own_motion += thinned[at, 0] != 0
    for place in range(len(found)):
        other = held_out[bounds[place] : bounds[place + 1]]
        other_motion = 0
        for at in range(len(other)):
            other_motion += other[at, 0] != 0
        needed = max(_FEWEST_MOMENTS, min(own_motion, other_motion // STRIDE) // 2)
        allowed = min(own_motion, len(other) // STRIDE + 1) // 5
        for offset in range(-STRIDE * (len(thinned) - 1), len(other)):
            matched = missed = total = first = last = 0
            for at in range(max(0, -(offset // STRIDE)), min(len(thinned), (len(other) - offset - 1) // STRIDE + 1)):
                there = at * STRIDE + offset
                if thinned[at, 0] == 0 or other[there, 0] == 0:
                    continue
                distance = np.int64(0)
                for word in range(BITS // 64):
                    distance += _ones(thinned[at, word] ^ other[there, word])
                if distance <= most_bits:
                    first, last = first if matched else at, at
                    matched, total = matched + 1, total + int(distance)
                else:
                    missed += 1
                    if missed > allowed:
                        break
            best = found[place]
            is_better = matched * (most_bits + 1) - total > best[0] * (most_bits + 1) - best[1]
            if matched >= needed and matched >= 4 * missed and is_better:
                best[0], best[1], best[2], best[3], best[4] = matched, total, offset, first, last
    return found
