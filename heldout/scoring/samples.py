"""Turns an audited run into the estimator's arrays, and measures a score overall and by cell."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from heldout.audit.strata import AuditedRun
from heldout.scoring.estimator import Estimate, Sample, corrected_rate, task_weighted_mean
from heldout.scoring.measurement import Measurement

IS_COUNTED = pl.col("stratum").is_not_null()
SUCCESS = pl.col("success")
RAW_SUCCESS = (
    pl.when(pl.col("status") == "completed").then(pl.coalesce("judge_success", pl.when("is_settled").then(SUCCESS)))
).otherwise(SUCCESS)
"""What a tool with no audit would count: the judge's verdict, with aborts as failures."""


@dataclass(frozen=True)
class Scope:
    """The whole run (`cell` is None) or one cell of it."""

    cell: str | None
    rollouts: pl.DataFrame
    """Harness errors included. `task_code` and `stratum_code` are the numbers that `estimate` uses."""
    strata: list[str]
    """Each stratum's name, by its code."""
    sample: Sample
    estimate: Estimate | None
    raw_mean: float | None


def estimate_scopes(
    audited: AuditedRun,
    value: pl.Expr = SUCCESS,
    *,
    raw: pl.Expr | None = None,
    judge_score: pl.Expr | None = None,
    rollouts: pl.DataFrame | None = None,
    by_cell: bool = True,
) -> Iterator[Scope]:
    """The corrected mean of any 0-to-1 `value` that people audit: the run first, then each cell.

    `raw` is the unaudited figure to show beside it. `rollouts` is `audited.rollouts`, perhaps filtered or
    with more columns.
    """
    rules = audited.rules.scoring
    rollouts = audited.rollouts if rollouts is None else rollouts
    strata = rollouts["stratum"].unique().drop_nulls().sort().to_list()
    rollouts = rollouts.with_columns(
        stratum_code=pl.col("stratum").cast(pl.Enum(strata)).to_physical(),
        _value=value.cast(pl.Float64),
        _raw=(pl.lit(None) if raw is None else raw).cast(pl.Float64),
        _judge=(pl.lit(0) if judge_score is None else judge_score).cast(pl.Float64).fill_null(0),
    )

    def scope(cell: str | None, rows: pl.DataFrame, run: Estimate | None) -> Scope:
        counted = rows.filter(IS_COUNTED) if rows["stratum"].has_nulls() else rows
        sample = Sample(
            counted["stratum_code"].to_numpy(),
            counted["task_code"].to_numpy(),
            counted["in_sample" if cell is None else "in_cell_sample"].to_numpy(),
            counted["_value"].to_numpy(),
            None if judge_score is None else counted["_judge"].to_numpy(),
        )
        estimate = corrected_rate(
            sample,
            these_tasks_only=rules.population == "these_tasks_only",
            run=run,
            pseudo_labels=rules.cell_pseudo_labels,
        )
        return Scope(cell, rows, strata, sample, estimate, task_weighted_mean(counted["_raw"].to_numpy(), sample.task))

    overall = scope(None, rollouts, None)
    yield overall
    if by_cell:
        for (cell,), rows in sorted(rollouts.drop_nulls("cell").partition_by("cell", as_dict=True).items()):
            yield scope(cell, rows, overall.estimate)


def measurement_of(metric: str, scope: Scope) -> Measurement:
    """A scope's estimate with its counts, and the calculation that a reader can follow."""
    sample, rows, estimate = scope.sample, scope.rollouts, scope.estimate
    ungradable = int((sample.is_audited & np.isnan(sample.value)).sum())
    is_persons = (rows["source"] == "human") & rows["in_sample" if scope.cell is None else "in_cell_sample"]
    measurement = Measurement(
        metric,
        scope.cell,
        n=sample.task.size - ungradable,
        n_audited=int(is_persons.sum()) - ungradable if is_persons.any() else 0,
        n_errors=rows.height - sample.task.size + ungradable,
        judge_value=scope.raw_mean,
    )
    if estimate is None:
        return measurement
    measurement.value, measurement.low, measurement.high = estimate.value, estimate.low, estimate.high
    measurement.calculation = {
        "tasks": estimate.tasks,
        "design_effect": estimate.design_effect,
        "strata": [
            {"stratum": scope.strata[stratum.code]}
            | {name: getattr(stratum, name) for name in ("rollouts", "audited", "weight", "mean")}
            for stratum in estimate.strata
        ],
    }
    return measurement
