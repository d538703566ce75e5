"""Runs the whole `heldout check-release` command on releases of growing size, and measures time and memory (Linux)."""

import contextlib
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from corpus import arguments, gsm8k, project_with, write_release


def resident_bytes(process: int) -> int:
    """Of a process and its descendants. Pages that they share are counted for each."""
    with contextlib.suppress(OSError):
        threads = Path(f"/proc/{process}/task").iterdir()
        children = [int(child) for thread in threads for child in (thread / "children").read_text().split()]
        own = int(Path(f"/proc/{process}/statm").read_text().split()[1]) * resource.getpagesize()
        return own + sum(map(resident_bytes, children))
    return 0


def cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def measure(folder: Path, release: Path, workers: int) -> str:
    command = ["check-release", str(release), "--name", release.stem, "--workers", str(workers)]
    start, cpu, peak = time.monotonic(), cpu_seconds(), 0
    with subprocess.Popen([sys.executable, "-m", "heldout", *command], cwd=folder, stdout=subprocess.DEVNULL) as run:
        while run.poll() is None:
            peak = max(peak, resident_bytes(run.pid))
            time.sleep(0.02)
    if run.returncode != 1:
        raise SystemExit(f"The release has leaks, but the check exited with {run.returncode}.")
    return f"{peak / 2**20:,.0f} | {cpu_seconds() - cpu:.1f} | {time.monotonic() - start:.1f}"


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[200, 2000])
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2])
    options = parser.parse_args()
    print(f"| Release, MB | Workers | Peak of all processes, MiB | CPU s | Wall s |\n{'|---' * 5}|")
    for megabytes in options.megabytes:
        with TemporaryDirectory() as scratch:
            path = write_release(Path(scratch) / "release.jsonl", options.data, megabytes)
            for processes in options.workers:
                root = project_with(Path(scratch) / str(processes), "input", gsm8k(options.data, "test")).root
                print(f"| {megabytes:,} | {processes} | {measure(root, path, processes)} |", flush=True)
