"""Turns an audited run into the estimator's arrays, and measures a score overall and by cell."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from heldout.audit.strata import AuditedRun
from heldout.scoring.estimator import Estimate, Sample, corrected_rate, task_weighted_mean
from heldout.scoring.measurement import Measurement
from heldout.scoring.rows import Rows, by_scope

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
    rows: Rows
    """Harness errors included."""
    strata: list[str]
    """Each stratum's name, by its code."""
    sample: Sample
    estimate: Estimate | None
    raw_mean: float | None

    @property
    def rollouts(self) -> pl.DataFrame:
        return self.rows.to_frame()


_success_scopes: WeakKeyDictionary[AuditedRun, list[Scope]] = WeakKeyDictionary()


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
        stratum_code=pl.col("stratum").cast(pl.Enum(strata)).to_physical().fill_null(0),
        _value=value.cast(pl.Float64),
        _raw=(pl.lit(None) if raw is None else raw).cast(pl.Float64),
        _judge=(pl.lit(0) if judge_score is None else judge_score).cast(pl.Float64).fill_null(0),
    )

    run = None
    for cell, rows in islice(by_scope(rollouts), None if by_cell else 1):
        counted = rows.counted
        sample = Sample(
            counted["stratum_code"],
            counted["task_code"],
            counted["in_sample" if cell is None else "in_cell_sample"],
            counted["_value"],
            None if judge_score is None else counted["_judge"],
        )
        estimate = corrected_rate(
            sample,
            these_tasks_only=rules.population == "these_tasks_only",
            run=run,
            pseudo_labels=rules.cell_pseudo_labels,
        )
        if cell is None:
            run = estimate
        raw_mean = None if raw is None else task_weighted_mean(counted["_raw"], counted.tasks)
        yield Scope(cell, rows, strata, sample, estimate, raw_mean)


def success_scopes(audited: AuditedRun) -> list[Scope]:
    """The gates and several families of metrics rest on the success rate, so it is estimated once."""
    if audited not in _success_scopes:
        has_judge = audited.rollouts["judge_success"].count() > 0
        _success_scopes[audited] = list(estimate_scopes(audited, raw=RAW_SUCCESS if has_judge else None))
    return _success_scopes[audited]


def measurement_of(metric: str, scope: Scope) -> Measurement:
    """A scope's estimate with its counts, and the calculation that a reader can follow."""
    sample, rows, estimate = scope.sample, scope.rows, scope.estimate
    ungradable = int((sample.is_audited & np.isnan(sample.value)).sum())
    is_persons = rows.equals("source", "human") & rows["in_sample" if scope.cell is None else "in_cell_sample"]
    measurement = Measurement(
        metric,
        scope.cell,
        n=sample.task.size - ungradable,
        n_audited=int(is_persons.sum()) - ungradable if is_persons.any() else 0,
        n_errors=len(rows) - sample.task.size + ungradable,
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
