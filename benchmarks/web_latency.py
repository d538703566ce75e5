"""Times the served pages, the REST API and saving a label with many rollouts stored, and sizes the static report.

    python benchmarks/web_latency.py [--rollouts 1000000] [--models 20] [--folder DIR]

The rollouts and the reviewers are simulated. Requests go to a real `heldout serve` over loopback.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from html import unescape
from pathlib import Path

import httpx
import numpy as np
import polars as pl

from heldout.audit.labels import record_human_labels
from heldout.audit.tables import AUDIT_QUEUE
from heldout.grading.tables import PRE_GRADES
from heldout.pipelines.launch import run_flow
from heldout.project import Project, init_project, open_project
from heldout.query.publications import find_publication
from heldout.query.rollouts import rollouts
from heldout.report.build import write_report
from heldout.rollouts.add import AddOptions, add_rollouts

CELLS = 50
TRIALS = 5
Timings = dict[str, list[float]]


def build(folder: Path, count: int, models: int) -> Project:
    """Every run is audited and published."""
    project, random, size = init_project(folder, 1), np.random.default_rng(1), count // models
    for model in range(models):
        number = pl.int_range(size)
        rows = pl.select(
            model=pl.lit(f"model-{model}"),
            task=pl.format("task-{}", number // TRIALS),
            trial=number % TRIALS,
            cell=pl.format("cell-{}", number // TRIALS % CELLS),
            input=pl.format("Simulated question {}", number // TRIALS),
            output=pl.Series([random.bytes(100).hex() for _ in range(size)]),
            judge=pl.Series(random.random(size) < 0.7),
        )
        rows.write_parquet(folder / "rollouts.parquet")
        add_rollouts(project, [folder / "rollouts.parquet"], AddOptions("simulated"))
    run_flow(project)
    with project.store.batch("simulated review") as batch:
        drawn = batch.snapshot.scan(AUDIT_QUEUE).filter(draw="run").select("rollout")
        labels = batch.snapshot.scan(PRE_GRADES).join(drawn, on="rollout").select("rollout", "run_key", "outcome")
        record_human_labels(batch, labels.with_columns(author=pl.lit("simulated-0")).collect(), "success")
    run_flow(project)
    return project


@contextmanager
def serving(project: Project) -> Iterator[httpx.Client]:
    started, command = time.perf_counter(), [sys.executable, "-um", "heldout", "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=project.root, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            address = server.stdout.readline().split()[-1]
            print(f"The server was ready in {time.perf_counter() - started:.1f} s.")
            cookies = {"heldout_reviewer": "simulated-1"}
            with httpx.Client(base_url=address, cookies=cookies, trust_env=False, timeout=600) as client:
                yield client
            peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text())
            print(f"Its memory peaked at {int(peak[1]) / 1e6:.1f} GB." if peak else "")
        finally:
            server.terminate()


def timed(timings: Timings, name: str, client: httpx.Client, path: str, body: object = None) -> httpx.Response:
    started = time.perf_counter()
    reply = client.request("GET" if body is None else "POST", path, json=body).raise_for_status()
    timings[name].append(time.perf_counter() - started)
    return reply


def browse(client: httpx.Client, runs: list[str], requests: int, timings: Timings) -> None:
    """Each request asks for another run, cell and page."""
    random = np.random.default_rng(2)
    for _ in range(requests):
        model, cell = random.integers(len(runs)), f"cell-{random.integers(CELLS)}"
        where = f"cell={cell}" if random.random() < 0.5 else f"outcomes=failure&offset={100 * random.integers(20)}"
        listed = timed(timings, "list page", client, f"/report/latest/rollouts.html?run={runs[model]}&{where}").text
        link = unescape(random.choice(re.findall(r'href="(rollout\.html[^"]+)', listed)))
        timed(timings, "rollout page", client, f"/report/latest/{link}")
        timed(timings, "REST list", client, f"/api/v1/rollouts?model=model-{model}&cell={cell}&outcome=failure")
        timed(timings, "overview", client, "/report/latest/index.html")


def review(client: httpx.Client, runs: list[str], requests: int, timings: Timings) -> None:
    """With no pause between labels, so the queues are being worked out again all along."""
    for turn in range(requests // 50 + 1):
        items = client.post(f"/review/runs/{runs[turn % len(runs)]}/draw").raise_for_status().json()["items"]
    for _ in range(requests):
        timed(timings, "review page", client, "/review")
        timed(timings, "review item", client, f"/review/items/{items[0]}")
        items = timed(timings, "saving a label", client, f"/review/items/{items[0]}", {"outcome": "success"}).json()[
            "items"
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rollouts", type=int, default=1_000_000)
    parser.add_argument("--models", type=int, default=20)
    parser.add_argument("--requests", type=int, default=200, help="of each kind")
    parser.add_argument("--folder", type=Path, help="keep the project here, and reuse it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch) / "project"
        project = open_project(folder) if folder.exists() else build(folder, options.rollouts, options.models)
        timings: Timings = defaultdict(list)
        with serving(project) as client:
            runs = re.findall(r'<option value="(k\w+)"', client.get("/report/latest/rollouts.html").text)
            browse(client, runs, options.requests, timings)
            review(client, runs, options.requests, timings)
        for _ in range(10):
            started = time.perf_counter()
            rollouts(project, model="model-0", cell="cell-0", outcomes=["failure"], limit=100)
            timings["the REST list's query, with nothing in memory"].append(time.perf_counter() - started)
        print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}\n")
        print("| Request | Median, ms | 95th percentile, ms |\n|---|---|---|")
        for name, seconds in timings.items():
            print(f"| {name} | {np.median(seconds) * 1e3:.0f} | {np.percentile(seconds, 95) * 1e3:.0f} |")
        started, site = time.perf_counter(), Path(scratch) / "site"
        contents = write_report(project, find_publication(project), site).contents
        size = sum(path.stat().st_size for path in site.rglob("*"))
        print(f"\nStatic report: {size / 1e6:.1f} MB in {time.perf_counter() - started:.0f} s. {contents}")


if __name__ == "__main__":
    main()
