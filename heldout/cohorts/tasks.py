"""Reads tasks from a task table, or from the rollouts that attempted them."""

from collections.abc import Sequence

import polars as pl

from heldout.errors import InputError
from heldout.hashing import row_hashes
from heldout.reading.metadata import as_json_objects
from heldout.reading.table import ROW, Layout, UserTable
from heldout.reading.values import identifier
from heldout.wording import quoted

TASK_LAYOUT = Layout(("task",), ("cell", "input", "expected", "media", "failure_mode"), ("group", "media"))


def parse_tasks(table: UserTable, media: pl.Series) -> pl.DataFrame:
    extras = {name: name for name in table.extras(TASK_LAYOUT)}
    rows = task_fields(table).with_columns(media=media, metadata=as_json_objects(table, extras))
    distinct = rows.unique([name for name in rows.columns if name != ROW], keep="first", maintain_order=True)
    _refuse_disagreement(table, distinct, "has two rows that differ", "Keep one, or give each its own task id.")
    return with_task_digests(distinct.drop(ROW))


def tasks_of_rollouts(table: UserTable) -> pl.DataFrame:
    """The distinct things that a table of rollouts says about its tasks."""
    fields = task_fields(table)
    fields = fields.unique([name for name in fields.columns if name != ROW], keep="first", maintain_order=True)
    for name in ("cell", "expected"):
        stated = fields.drop_nulls(name).unique(["task", name], keep="first", maintain_order=True)
        remedy = f"A task has one {name}: give each its own task id, or add them to separate cohorts."
        _refuse_disagreement(table, stated, f"has two values of {quoted(name)}", remedy)
    return fields.drop(ROW)


def merge_tasks(statements: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Each task with what all rows agree on. A value that varies between attempts is not the task's."""
    fields = pl.concat(statements)
    for name in ("cell", "expected"):
        stated = fields.select("task", name).drop_nulls().unique(maintain_order=True)
        if (repeated := stated.filter(pl.col("task").is_duplicated())).height:
            raise InputError(
                f"The files give task {quoted(repeated['task'][0])} two values of {quoted(name)}. Add them to "
                "separate cohorts; or, for logs of several benchmarks, add --map qualified_task=task."
            )
    shared = [name for name in fields.columns if name != "task" and fields[name].count()]
    stated_once = [
        pl.when(pl.col(name).drop_nulls().n_unique() == 1).then(pl.col(name).drop_nulls().first()) for name in shared
    ]
    tasks = fields.group_by("task", maintain_order=True).agg(stated_once)
    absent = [name for name in ("cell", "input", "expected", "media") if name not in tasks.columns]
    return with_task_digests(tasks.with_columns(pl.lit(None, pl.String).alias(name) for name in absent))


def task_fields(table: UserTable) -> pl.DataFrame:
    groups = table.family("group")
    trimmed = UserTable(table.path, table.frame.select(ROW, *(pl.col(n).str.strip_chars() for n in groups.values())))
    return pl.DataFrame(
        {
            ROW: table.frame[ROW],
            "task": identifier(table, "task", required=True),
            "cell": identifier(table, "cell"),
            "input": table.text("input"),
            "expected": table.text("expected"),
            "failure_mode": identifier(table, "failure_mode"),
            "groups": as_json_objects(trimmed, groups),
        }
    )


def with_task_digests(tasks: pl.DataFrame) -> pl.DataFrame:
    content = {name: comparable(name) for name in ("task", "input", "expected", "media")}
    return tasks.with_columns(task_digest=row_hashes(tasks, content))


def comparable(name: str) -> pl.Expr:
    """Text less what saving a file changes: its line endings and the space around it."""
    return pl.col(name).str.replace_all("\r\n", "\n", literal=True).str.strip_chars()


def _refuse_disagreement(table: UserTable, distinct: pl.DataFrame, problem: str, remedy: str) -> None:
    repeated = distinct.filter(pl.col("task").is_duplicated())
    if repeated.height:
        task = repeated["task"][0]
        rows = repeated.filter(task=task)[ROW].head(2)
        raise InputError(f"{table.place(*rows)}: task {quoted(task)} {problem}. {remedy}")
