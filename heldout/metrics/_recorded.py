"""Means of what was recorded about each rollout, which no audit has to correct."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from heldout.audit.strata import AuditedRun
from heldout.rollouts.runs import rollouts_of, stored_rollouts
from heldout.scoring.estimator import Estimate, Floats, Integers, Sample, corrected_rate, tally
from heldout.scoring.gates import run_command
from heldout.scoring.intervals import student_t
from heldout.scoring.measurement import Measurement, Refusal
from heldout.scoring.samples import IS_COUNTED
from heldout.wording import counted


class Mean(NamedTuple):
    value: float
    half_width: float | None
    """None if there is only one thing to average."""


def has_any(audited: AuditedRun, condition: pl.Expr) -> bool:
    rollouts = stored_rollouts(audited.snapshot, [audited.run.run_key])
    return bool(rollouts.select(condition.any()).collect().item())


def with_stored(audited: AuditedRun, *columns: str) -> pl.DataFrame:
    """The audited rollouts, with some of their stored columns."""
    stored = rollouts_of(audited.snapshot, audited.run).select("rollout", *columns).collect()
    return audited.rollouts.join(stored, on="rollout", maintain_order="left")


def by_scope(rollouts: pl.DataFrame) -> Iterator[tuple[str | None, pl.DataFrame]]:
    """The whole run, then each cell."""
    yield None, rollouts
    for (cell,), rows in sorted(rollouts.drop_nulls("cell").partition_by("cell", as_dict=True).items()):
        yield cell, rows


def task_weights(tasks: Integers) -> Floats:
    """Each task weighs 1. This and what follows run for every cell, where NumPy starts far quicker than Polars."""
    _, task, trials = tally(tasks)
    return np.asarray(1 / trials[task])


def clusters_of(audited: AuditedRun, rows: pl.DataFrame) -> Integers:
    """Numbers what was drawn independently: tasks, or the trials of fixed tasks."""
    tasks, task, _ = tally(rows["task_code"].to_numpy())
    is_fixed = audited.rules.scoring.population == "these_tasks_only" or tasks.size == 1
    return np.arange(rows.height) if is_fixed else task


def mean_of(audited: AuditedRun, rows: pl.DataFrame, column: str, weight: Floats | None = None) -> Mean:
    """With a cluster-robust t interval."""
    weight = task_weights(rows["task_code"].to_numpy()) if weight is None else weight
    weight, values = weight / weight.sum(), rows[column].cast(pl.Float64).to_numpy()
    mean = float((weight * values).sum())
    deviations = np.bincount(clusters_of(audited, rows), weight * (values - mean))
    if deviations.size < 2:
        return Mean(mean, None)
    variance = float((deviations**2).sum()) * deviations.size / (deviations.size - 1)
    return Mean(mean, student_t(deviations.size - 1) * math.sqrt(variance))


def rate_of(audited: AuditedRun, tasks: Integers, values: Floats) -> Estimate | None:
    everyone = np.ones(tasks.size, dtype=bool)
    sample = Sample(everyone.astype(int), tasks, everyone, values)
    return corrected_rate(sample, these_tasks_only=audited.rules.scoring.population == "these_tasks_only")


def begun(
    metric: str, cell: str | None, rows: pl.DataFrame, column: str, unit: str
) -> tuple[Measurement, pl.DataFrame]:
    """A measurement with its counts and no value yet, and the rollouts that have the column."""
    usable = rows.filter(IS_COUNTED) if rows["stratum"].has_nulls() else rows
    known = usable.drop_nulls(column) if usable[column].has_nulls() else usable
    measurement = Measurement(metric, cell, known.height, n_errors=rows.height - usable.height, unit=unit)
    measurement.rests_on_labels, measurement.calculation = False, {"missing": usable.height - known.height}
    return measurement, known


def unknown(audited: AuditedRun, measurement: Measurement, what: str) -> Refusal:
    missing = counted(measurement.calculation["missing"], "rollout")
    listing = run_command(audited.run, "rollouts", "--json")
    return Refusal("withheld", f"The {what} of {missing} is unknown, which is not zero. To list them: {listing}")


def is_patchy(audited: AuditedRun, measurement: Measurement) -> bool:
    missing = int(measurement.calculation["missing"])
    return missing > audited.rules.gates.max_error_share * (missing + measurement.n)


def recorded_means(audited: AuditedRun, rollouts: pl.DataFrame, metric: str, unit: str) -> Iterator[Measurement]:
    """The mean of the column `value`, over the rollouts that have it."""
    for cell, rows in by_scope(rollouts):
        measurement, known = begun(metric, cell, rows, "value", unit)
        tasks, values = known["task_code"].to_numpy(), known["value"].cast(pl.Float64).to_numpy()
        if unit == "rate" and (rate := rate_of(audited, tasks, values)):
            measurement.value, measurement.low, measurement.high = rate.value, rate.low, rate.high
        elif known.height:
            set_mean(measurement, mean_of(audited, known, "value"), is_signed=bool((known["value"] < 0).any()))
        yield measurement


def set_mean(measurement: Measurement, mean: Mean, *, is_signed: bool = False) -> None:
    measurement.value = mean.value
    if mean.half_width is not None:
        measurement.low = max(mean.value - mean.half_width, -math.inf if is_signed else 0.0)
        measurement.high = mean.value + mean.half_width
