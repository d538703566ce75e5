"""Binds rollouts to the tasks of a cohort version, or says why they do not fit."""

import polars as pl

from heldout.cohorts.tasks import comparable
from heldout.cohorts.versions import CohortVersion
from heldout.reading.table import UserTable
from heldout.wording import command, quoted


def bind_to_tasks(table: UserTable, rows: pl.DataFrame, version: CohortVersion, tasks: pl.DataFrame) -> pl.DataFrame:
    """Adds `task_digest`, and blanks an `input` that only repeats the task's."""
    theirs = tasks.select("task", "task_digest", pl.col("cell", "input", "expected").name.prefix("task_"))
    bound = rows.join(theirs, on="task", how="left", maintain_order="left")
    name = f"cohort {quoted(version.cohort)} v{version.cohort_version}"
    remedy = (
        "A cohort changes only by a new version. Put all of its tasks in a table (`"
        f"{command('cohort', 'show', version.cohort, '--export', 'tasks.csv')}` starts one) and run: "
        f"{command('cohort', 'add', version.cohort, 'tasks.csv')}"
    )
    table.refuse(bound["task_digest"].is_null(), "task", f"{name} has no such task. {remedy}")
    mismatches = {
        "cell": pl.col("cell") != pl.col("task_cell"),
        "expected": comparable("expected") != comparable("task_expected"),
        # A prompt may wrap the task's input in instructions of its own.
        "input": ~comparable("input").str.contains(comparable("task_input"), literal=True),
    }
    for field, mismatch in mismatches.items():
        table.refuse(bound.select(mismatch).to_series(), field, f"the task has another {field} in {name}. {remedy}")
    own_input = pl.when(comparable("input").ne_missing(comparable("task_input"))).then("input")
    return bound.with_columns(own_input).drop("task_cell", "task_input", "task_expected")
