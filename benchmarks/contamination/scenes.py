"""Simulated episodes, filmed with ffmpeg: one fixed camera, one table, and an arm that carries a block to a bin."""

import random
import subprocess
from itertools import pairwise
from pathlib import Path

SECONDS = 7
COPIES = {
    "re-encoded (H.264, CRF 35)": ("-crf", "35"),
    "re-encoded (MPEG-4, 24 fps)": ("-c:v", "mpeg4", "-q:v", "8", "-r", "24"),
    "resized to half": ("-vf", "scale=160:120"),
    "brightened": ("-vf", "eq=brightness=0.12:contrast=1.1"),
    "trimmed to 3 s": ("-ss", "1.37", "-t", "3"),
    "all at once, 15 fps": (
        "-ss",
        "0.81",
        "-t",
        "4",
        "-vf",
        "scale=200:150,eq=brightness=0.08",
        "-r",
        "15",
        "-crf",
        "30",
    ),
}
_TABLE = (
    "nullsrc=s=320x240,geq=lum='if(lt(Y,50),170-X/6,110+12*sin(Y/3+sin(X/40)*3)+X/10)':cb=112:cr=146,"
    "drawbox=250:150:56:70:navy:fill,drawbox=20:10:40:30:white:fill,drawbox=30:190:50:24:green:fill"
)
_HOME, _BIN = (150, 30), (268, 170)


def ffmpeg(*arguments: object) -> None:
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-y", *map(str, arguments)], check=True)


def film(path: Path, seed: int) -> Path:
    """Every episode starts at one pose and ends at one bin. The block's place and the pace differ."""
    rng = random.Random(seed)
    block = rng.uniform(40, 220), rng.uniform(80, 190)
    reach = 0.3 + rng.uniform(1.4, 2.2)
    lift = reach + rng.uniform(0.2, 0.5)
    drop = lift + rng.uniform(1.4, 2.2)
    arm = [(0.3, _HOME), (reach, block), (lift, block), (drop, _BIN), (drop + rng.uniform(1.4, 2), _HOME)]
    table = path.with_name(".table.png")
    if not table.exists():
        ffmpeg("-f", "lavfi", "-i", _TABLE, "-frames:v", 1, table)
    graph = (
        "[0]format=yuv420p,loop=-1:1,fps=30[table];color=red:s=20x20:r=30[block];color=0x303030:s=24x240:r=30[arm];"
        f"[table][block]overlay='{_path(arm[2:4], 0)}':'{_path(arm[2:4], 1)}'[set];"
        f"[set][arm]overlay='{_path(arm, 0)}':'{_path(arm, 1)}-236',noise=c0s=6:c0f=t:c0_seed={seed}"
    )
    ffmpeg("-i", table, "-filter_complex", graph, "-t", SECONDS, "-preset", "ultrafast", "-threads", 1, path)
    return path


def copy(source: Path, path: Path, *options: str) -> Path:
    ffmpeg("-i", source, *options, *(["-preset", "superfast"] if path.suffix == ".mp4" else []), "-threads", 1, path)
    return path


def _path(stops: list[tuple[float, tuple[float, float]]], axis: int) -> str:
    moves = (
        f"({end[axis] - start[axis]:.1f})*(1-cos(PI*clip((t-{t0:.2f})/{t1 - t0:.2f},0,1)))/2"
        for (t0, start), (t1, end) in pairwise(stops)
    )
    return "+".join([f"{stops[0][1][axis]:.1f}", *moves])
