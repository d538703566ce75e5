"""Makes the attempts that a run lacks, keeps a journal of them, and stores them in one batch."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from heldout.cohorts.versions import find_cohort, tasks_of
from heldout.collect.attempt import Agent, attempt
from heldout.errors import InputError
from heldout.hashing import digest_of
from heldout.importers._rows import Row, rollout_table
from heldout.methodology.files import load_methodology
from heldout.names import checked_name
from heldout.project import Project
from heldout.reading.table import UserTable
from heldout.rollouts.add import AddOptions, add_rollout_tables
from heldout.rollouts.models import Models
from heldout.rollouts.parse import ROLLOUT_LAYOUT
from heldout.rollouts.runs import Run, rollouts_of, run_key_of
from heldout.storage.media import decode_media
from heldout.storage.tables import RETRACTIONS
from heldout.wording import quoted, unknown


@dataclass(frozen=True)
class CollectOptions:
    cohort: str
    model: str
    command: Sequence[str] = ()
    function: str | None = None
    trials: int = 1
    jobs: int = 4
    time_limit_s: float = 600
    show: Sequence[str] = ()
    """The task table's own columns that the agent may see."""


@dataclass(frozen=True)
class Collected:
    batch: int | None
    known: int
    """Attempts that were stored already."""
    completed: int
    aborted: int
    errors: int
    first_fault: str | None


def collect(project: Project, options: CollectOptions, report: Callable[[str], None] = lambda _: None) -> Collected:
    arguments, model = _arguments(options), checked_name("model", options.model)
    load_methodology(project)  # A broken file should stop the work before it is paid for.
    version = find_cohort(project.store.snapshot(), options.cohort)
    if version.state == "retired":
        raise InputError(f"Cohort {quoted(version.cohort)} is retired. Freeze a new version with `heldout cohort add`.")
    run = Run(version, model, run_key_of(version.cohort, Models(project.store.snapshot()).first_name(model)))
    harness = options.function or shlex.join(options.command)
    config = {"harness": harness, "time_limit_s": options.time_limit_s, "shown": sorted(options.show)}
    folder = project.local_state / "collect" / digest_of([run.run_key, version.digest, config])[:24]
    with project.store.lock(f"collect-{run.run_key}"):
        tasks = _tasks(project, run, options.show)
        stored = _stored(project, run, harness)
        done = set(stored.filter(pl.col("status") != "error").select("task", "trial").rows())
        wanted = [(task, str(trial)) for trial in range(1, options.trials + 1) for task in tasks]
        lacking = [key for key in wanted if key not in done]
        folder.mkdir(parents=True, exist_ok=True)
        rows = _attempts(Agent(arguments, options.time_limit_s, config, folder), tasks, lacking, options.jobs, report)
        batch = None
        if rows:
            report("Storing")
            table = rollout_table(folder / "journal.jsonl", [row | {"model": model} for row in rows], "attempt")
            _retract_errors(project, run, stored.filter(status="error"), set(lacking))
            batch = add_rollout_tables(project, [_kept_in(table, folder)], AddOptions(version.cohort)).batch
        shutil.rmtree(folder)
    statuses = [str(row.get("status") or "completed").lower() for row in rows]
    fault = next((str(row["error"]) for row in rows if row.get("error")), None)
    completed, aborted, errors = map(statuses.count, ("completed", "aborted", "error"))
    return Collected(batch, len(wanted) - len(lacking), completed, aborted, errors, fault)


def _kept_in(table: UserTable, folder: Path) -> UserTable:
    """The folder is deleted afterwards, so its media must be copied, never linked."""
    return replace(table, scratch=folder).named(ROLLOUT_LAYOUT)


def _arguments(options: CollectOptions) -> list[str]:
    """The command, with its files made absolute, since it runs in another folder."""
    if bool(options.command) == bool(options.function):
        raise InputError("Give either a command after --, or --function FILE.py:NAME.")
    if options.function:
        where, _, name = options.function.rpartition(":")
        file = Path(where).absolute()
        if not where or (where.endswith(".py") and not file.is_file()):
            raise InputError(f"--function {options.function} needs the form FILE.py:NAME or MODULE:NAME, and the file.")
        folder, module = (file.parent, file.stem) if where.endswith(".py") else (Path.cwd(), where)
        return [sys.executable, "-P", "-m", "heldout.collect._call_function", str(folder), module, name]
    words = (
        shlex.split(options.command[0]) if len(options.command) == 1 and not shutil.which(options.command[0]) else []
    )
    program, *rest = words or options.command
    if not (found := shutil.which(program)):
        raise InputError(f"There is no program {quoted(program)} to run. Check its path, and that it is executable.")
    # Unlike Path.is_file, this does not raise on an argument that is too long to be a path.
    return [str(Path(found).absolute()), *(str(Path(w).absolute()) if os.path.isfile(w) else w for w in rest)]  # noqa: PTH113


def _tasks(project: Project, run: Run, shown: Sequence[str]) -> dict[str, tuple[dict[str, Any], dict[str, Path]]]:
    """What the agent is told about each task, and its files. `expected` is never read."""
    rows = tasks_of(project.store.snapshot(), run.version).sort("position").select("task", "input", "media", "metadata")
    tasks, columns = {}, set()
    for task, given, media, metadata in rows.collect().iter_rows():
        own = json.loads(metadata or "{}")
        columns |= own.keys()
        files = {f"media-{n}{item.suffix}": project.media.path(item) for n, item in enumerate(decode_media(media), 1)}
        tasks[task] = (
            {name: own.get(name) for name in shown} | {"task": task, "input": given, "media": [*files]},
            files,
        )
    if strays := sorted(set(shown) - columns):
        raise InputError(unknown("column to --show", strays[0], columns))
    return tasks


def _stored(project: Project, run: Run, harness: str) -> pl.DataFrame:
    made_by = pl.col("trace").str.json_path_match("$.config.harness").alias("harness")
    stored = rollouts_of(project.store.snapshot(), run).select("rollout", "task", "trial", "status", made_by).collect()
    others = stored.filter(pl.col("status") != "error", pl.col("harness") != harness)["harness"]
    if others.len():
        raise InputError(
            f"Model {quoted(run.model)} was collected with {quoted(others[0], 200)}. Another command is another "
            "version: give it a new --model name, or retract the earlier batch (`heldout batches` lists them)."
        )
    return stored


def _attempts(
    agent: Agent, tasks: dict[str, Any], lacking: list[tuple[str, str]], jobs: int, report: Callable[[str], None]
) -> list[Row]:
    """Each finished attempt goes to the journal at once, so an interrupted collection repeats none."""
    journal, finished = agent.media_folder / "journal.jsonl", {}
    for line in journal.read_text().splitlines() if journal.exists() else ():
        with suppress(ValueError):  # The last line may be half written.
            row = json.loads(line)
            if row["status"] != "error":
                finished[row["task"], row["trial"]] = row
    with journal.open("a") as file, ThreadPoolExecutor(jobs) as pool:
        try:
            futures = {
                pool.submit(attempt, agent, tasks[task][0] | {"trial": int(trial)}, tasks[task][1]): (task, trial)
                for task, trial in lacking
                if (task, trial) not in finished
            }
            for number, future in enumerate(as_completed(futures), 1):
                task, trial = futures[future]
                finished[task, trial] = future.result() | {"task": task, "trial": trial}
                print("\n" + json.dumps(finished[task, trial]), file=file, flush=True)
                report(f"{number:,} of {len(futures):,} attempts")
        finally:
            agent.stop.set()
            pool.shutdown(cancel_futures=True)
    return [finished[key] for key in lacking]


def _retract_errors(project: Project, run: Run, errors: pl.DataFrame, repeated: set[tuple[str, str]]) -> None:
    about = {"retracted_run_key": run.run_key, "reason": "a harness error, collected again"}
    rows = errors.select("rollout", "task", "trial").rows()
    facts = [about | {"retracted_rollout": rollout} for rollout, task, trial in rows if (task, trial) in repeated]
    with project.store.batch("retract", "collect") as batch:
        batch.add(RETRACTIONS, RETRACTIONS.frame(facts))
