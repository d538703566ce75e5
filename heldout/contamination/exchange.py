"""A file of cohort fingerprints, for a team that checks releases and must not see the test."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from heldout.contamination.targets import TARGET_SCHEMA, CheckedCohort, Targets
from heldout.errors import InputError
from heldout.methodology.contamination import ContaminationRules

_FORMAT = 1
_ABOUT = "heldout.fingerprints"


@dataclass(frozen=True)
class _About:
    format: int
    rules: dict[str, Any]
    cohorts: list[CheckedCohort]


def export_targets(targets: Targets, path: Path) -> None:
    # An id with spaces in it may well be the question itself.
    task = pl.when(pl.col("task").str.contains(r"\s|[^\x00-\x7f]{8}")).then("task_digest").otherwise("task")
    names = targets.rows.select("cohort", "task", shown=task).unique()
    shown = {(cohort, name): alias for cohort, name, alias in names.rows()}
    cohorts = [
        replace(cohort, uncheckable_tasks=[shown[cohort.cohort, name] for name in cohort.uncheckable_tasks])
        for cohort in targets.cohorts
    ]
    about = msgspec.json.encode(_About(_FORMAT, targets.rules.model_dump(), cohorts)).decode()
    rows = targets.rows.drop("probe").with_columns(task.alias("task"), pl.col("slots").list.head(0))
    with path.open("wb") as file:
        rows.write_parquet(file, metadata={_ABOUT: about})


def import_targets(path: Path) -> Targets:
    remedy = "The cohort's owner makes one with: heldout contamination export FILE"
    try:
        with path.open("rb") as file:
            about = msgspec.json.decode(pl.read_parquet_metadata(file)[_ABOUT], type=_About)
        if about.format > _FORMAT:
            raise InputError(f"{path} was exported by a later Heldout. Upgrade Heldout.")
        rows = pl.read_parquet(path, glob=False, schema=TARGET_SCHEMA)
        return Targets.of(ContaminationRules.model_validate(about.rules), about.cohorts, rows)
    except (KeyError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{path} is not a file of cohort fingerprints. {remedy}") from error
