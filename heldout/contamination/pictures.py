"""Perceptual hashes of images and videos, and the search for a video inside another.

A video is hashed by what changes in it, so the table and the room that a fixed camera always sees count for nothing.
"""

import hashlib
import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numba import njit

from heldout.contamination.fields import SOUNDS, Clip
from heldout.contamination.words import Array
from heldout.errors import InputError
from heldout.hashing import digest_of, file_digest

MAX_VIDEO_S = 3600
BITS = 256
TILES = 16
_SIDE = 32
_ANCHOR = 0.5
_HASHES_A_SECOND = 20
_STRIDE = 4
"""A release keeps one hash in this many. A cohort keeps all, so a trim at any moment still lines up."""
_SMOOTHED, _LAG = 5, 10
_NOISE, _MOTION = 1.5, 6.0
"""Grey levels: a change under the first is ignored, and a moment with none over the second is still."""
_FEWEST_MOMENTS = 4
_MOMENT_SLACK = 2
"""One moment may differ this many times more than the moments may on average."""


@dataclass(frozen=True)
class Picture:
    """What is kept of an image, a video or a sound."""

    digest: str
    is_video: bool = False
    hashes: bytes = b""
    """32 bytes for each tile of an image, or for each moment of a video. A still moment is all zeros."""

    @property
    def words(self) -> Array:
        return np.frombuffer(self.hashes, np.uint64).reshape(-1, BITS // 64)

    def thinned(self) -> "Picture":
        return Picture(self.digest, self.is_video, self.words[::_STRIDE].tobytes()) if self.is_video else self


def clip_digest(clip: Clip) -> str:
    if isinstance(clip.source, bytes):
        return hashlib.sha256(clip.source).hexdigest()
    if not clip.source.is_file():
        raise InputError(f"its media {clip.source} is not there")
    if clip.start_s is None and clip.frames_of is None:
        return file_digest(clip.source)
    # Episodes share this file, and hashing all of it for each of them would take too long.
    return digest_of([clip.source.parts[-3:], clip.source.stat().st_size, clip.start_s, clip.frames_of])


def hash_clip(clip: Clip, digest: str) -> Picture:
    import av

    if isinstance(clip.source, Path) and clip.source.suffix.lower() in SOUNDS:
        return Picture(digest)
    try:
        shots = list(_embedded_thumbnails(clip) if clip.frames_of else _thumbnails(clip))
    except (av.FFmpegError, pa.ArrowException, IndexError, KeyError, TypeError) as error:
        raise InputError(f"its media cannot be decoded: {getattr(error, 'strerror', None) or error}") from error
    if not shots:
        raise InputError("its media has no frames")
    times, frames = np.array([time for time, _ in shots]), np.stack([frame for _, frame in shots])
    if len(shots) == 1:
        return Picture(digest, False, _image_hash(frames[0]))
    return Picture(digest, True, _video_hashes(times - times[0], frames.reshape(len(frames), -1)))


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
        start, end = first * _STRIDE, last * _STRIDE + _LAG + _SMOOTHED - 1
        own, other = (f"{(start + s) / _HASHES_A_SECOND:.1f}–{(end + s) / _HASHES_A_SECOND:.1f} s" for s in (0, offset))
        yield int(place), float(1 - distance / moments / BITS), f"its frames at {own} are the held-out video's {other}"


def _thumbnails(clip: Clip) -> Iterator[tuple[float, Array]]:
    import av

    source = io.BytesIO(clip.source) if isinstance(clip.source, bytes) else str(clip.source)
    # A playlist named like a video must not make FFmpeg open an address.
    with av.open(source, "r", options={"protocol_whitelist": "file"}, metadata_errors="ignore") as container:
        stream = container.streams.video[0]
        if clip.start_s:
            container.seek(int(clip.start_s * av.time_base))
        shrink = av.video.reformatter.VideoReformatter()
        first, kept = None, -np.inf
        for number, frame in enumerate(container.decode(stream)):
            time = number / float(stream.guessed_rate or 30) if frame.pts is None else frame.time
            if clip.end_s is not None and time >= clip.end_s - 1e-3:
                return
            if time < kept + 0.015 or (clip.start_s is not None and time < clip.start_s - 1e-3):
                continue
            first, kept = time if first is None else first, time
            if time - first > MAX_VIDEO_S:
                raise InputError(f"its video is over the limit of {MAX_VIDEO_S // 60} minutes")
            yield time, shrink.reformat(frame, _SIDE, _SIDE, "gray", interpolation="AREA").to_ndarray().copy()


def _embedded_thumbnails(clip: Clip) -> Iterator[tuple[float, Array]]:
    import pyarrow.dataset as ds

    column, episode = clip.frames_of or ("", 0)
    rows: Any = ds.dataset(str(clip.source), format="parquet").to_batches(
        columns=["timestamp", column], filter=ds.field("episode_index") == episode, batch_size=32
    )
    for row in (row for batch in rows for row in batch.to_pylist()):
        if row["timestamp"] > MAX_VIDEO_S:
            raise InputError(f"its video is over the limit of {MAX_VIDEO_S // 60} minutes")
        yield from ((row["timestamp"], frame) for _, frame in _thumbnails(Clip(row[column]["bytes"])))


def _image_hash(frame: Array) -> bytes:
    edges = np.dstack(list(np.gradient(frame.astype(np.float32))))
    # A blank picture is like every other blank picture, and is no evidence.
    if np.abs(edges).max() <= _NOISE:
        return b""
    tiles = edges.reshape(4, _SIDE // 4, 4, -1).swapaxes(1, 2).reshape(TILES, -1)
    # The same extra component in every tile keeps the hash of a featureless one from being noise.
    anchor = np.full((TILES, 1), _ANCHOR * np.linalg.norm(tiles) / np.sqrt(TILES))
    return _signs(np.hstack([tiles, anchor])).tobytes()


def _video_hashes(times: Array, frames: Array) -> bytes:
    places = np.interp(np.arange(0, times[-1], 1 / _HASHES_A_SECOND), times, np.arange(len(times)))
    span = _LAG + _SMOOTHED - 1
    hashes = []
    for start in range(0, len(places) - span, 2_000):
        block = places[start : start + 2_000 + span]
        before = np.minimum(block.astype(int), len(frames) - 2)
        weight = (block - before).astype(np.float32)[:, None]
        regular = frames[before] * (1 - weight) + frames[before + 1] * weight
        change = np.lib.stride_tricks.sliding_window_view(regular[_LAG:] - regular[:-_LAG], _SMOOTHED, 0).mean(axis=2)
        change -= np.median(change, axis=1, keepdims=True)  # Flicker and exposure move the whole picture.
        size = np.abs(change)
        signs = _signs(np.sign(change) * np.maximum(size - _NOISE, 0))
        hashes.append((signs * (size.max(axis=1, keepdims=True) > _MOTION)).tobytes())
    return b"".join(hashes)


def _signs(vectors: Array) -> Array:
    """SimHash: the share of bits in which two hashes differ estimates the angle between their vectors."""
    return np.packbits(vectors @ _directions(vectors.shape[1]) > 0, axis=1)


@cache
def _directions(dimensions: int) -> Array:
    # From a hash function, since a random generator's stream may change between library versions.
    noise = np.frombuffer(hashlib.shake_256(b"heldout").digest(dimensions * BITS * 4), np.uint8)
    directions: Array = noise.reshape(dimensions, BITS, 4).sum(axis=2).astype(np.float32) - 510
    return directions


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
        needed = max(_FEWEST_MOMENTS, min(own_motion, other_motion // _STRIDE) // 2)
        allowed = min(own_motion, len(other) // _STRIDE + 1) // 5
        for offset in range(-_STRIDE * (len(thinned) - 1), len(other)):
            matched = missed = total = first = last = 0
            for at in range(max(0, -(offset // _STRIDE)), min(len(thinned), (len(other) - offset - 1) // _STRIDE + 1)):
                there = at * _STRIDE + offset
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
