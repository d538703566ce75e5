"""Runs the whole `heldout check-release` command on releases of growing size, and measures time and memory (Linux)."""

import contextlib
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from corpus import arguments, gsm8k, project_with, write_release


def resident_pages(process: int) -> list[tuple[int, int]]:
    """For a process and each descendant: its own pages, and those mapped from files, which are the libraries' code."""
    with contextlib.suppress(OSError):
        threads = Path(f"/proc/{process}/task").iterdir()
        children = [int(child) for thread in threads for child in (thread / "children").read_text().split()]
        resident, mapped = map(int, Path(f"/proc/{process}/statm").read_text().split()[1:3])
        return [(resident - mapped, mapped), *(pages for child in children for pages in resident_pages(child))]
    return [(0, 0)]


def cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def measure(folder: Path, release: Path, workers: int) -> str:
    command = ["check-release", str(release), "--name", release.stem, "--workers", str(workers)]
    start, cpu, peak, summed = time.monotonic(), cpu_seconds(), 0, 0
    with subprocess.Popen([sys.executable, "-m", "heldout", *command], cwd=folder, stdout=subprocess.DEVNULL) as run:
        while run.poll() is None:
            own, mapped = zip(*resident_pages(run.pid), strict=True)
            peak, summed = max(peak, sum(own) + max(mapped)), max(summed, sum(own) + sum(mapped))
            time.sleep(0.02)
    if run.returncode != 1:
        raise SystemExit(f"The release has leaks, but the check exited with {run.returncode}.")
    memory = " | ".join(f"{pages * resource.getpagesize() / 2**20:,.0f}" for pages in (peak, summed))
    return f"{memory} | {cpu_seconds() - cpu:.1f} | {time.monotonic() - start:.1f}"


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[200, 2000])
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2])
    options = parser.parse_args()
    print(f"| Release, MB | Workers | Peak, MiB | Sum of RSS, MiB | CPU s | Wall s |\n{'|---' * 6}|")
    for megabytes in options.megabytes:
        with TemporaryDirectory() as scratch:
            path = write_release(Path(scratch) / "release.jsonl", options.data, megabytes)
            for processes in options.workers:
                root = project_with(Path(scratch) / str(processes), "input", gsm8k(options.data, "test")).root
                print(f"| {megabytes:,} | {processes} | {measure(root, path, processes)} |", flush=True)
