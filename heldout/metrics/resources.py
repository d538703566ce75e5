"""Latency percentiles, the time to success, and the tokens, cost and time spent for each success."""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl

from heldout.audit.strata import AuditedRun
from heldout.metrics import _recorded as recorded
from heldout.registry import prices
from heldout.scoring.gates import run_command
from heldout.scoring.measurement import Measurement, Refusal
from heldout.scoring.samples import Scope, estimate_scopes, measurement_of
from heldout.traces.decode import decode_trace

READS = prices.READS

_SPENT = {
    "cost_per_success": ("cost_usd", "usd", "cost"),
    "tokens_per_success": ("tokens", "tokens", "token count"),
    "time_per_success": ("duration_s", "seconds", "duration"),
}
_COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
_HAS_USAGE = pl.col("trace").str.contains('"usage"', literal=True)


def measure(audited: AuditedRun) -> Iterator[Measurement]:
    if not recorded.has_any(
        audited, pl.col("duration_s").is_not_null() | pl.col("cost_usd").is_not_null() | _HAS_USAGE
    ):
        return
    rollouts = _with_usage(audited)
    for scope in estimate_scopes(audited, rollouts=rollouts):
        for metric, (column, _, _) in _SPENT.items():
            if rollouts[column].count():
                yield _per_success(audited, scope, metric)
        if rollouts["duration_s"].count():
            yield from (
                _latency(audited, scope, percent) for percent in sorted({*audited.rules.metrics.latency_percentiles})
            )
            if (scope.rollouts["success"] == 1).any():
                yield _time_to_success(audited, scope)


def _with_usage(audited: AuditedRun) -> pl.DataFrame:
    """Adds `tokens`, and prices them for a rollout that has no cost of its own."""
    rollouts = recorded.with_stored(audited, "duration_s", "cost_usd", "started_at", "recorded_at", "trace")
    if not rollouts["trace"].count():
        return rollouts.with_columns(tokens=pl.lit(None, pl.Float64))
    traced = rollouts.filter(_HAS_USAGE).select("rollout", "trace", day=pl.coalesce("started_at", "recorded_at"))
    rows = []
    for rollout, text, day in traced.iter_rows():
        if trace := decode_trace(text):
            is_total = sum(step.role in ("assistant", "tool") for step in trace.steps) != 1
            for usage in trace.usage:
                counts = (getattr(usage, name) for name in (*_COUNTS, "total_tokens"))
                rows.append((rollout, usage.model or audited.run.model, day.date(), is_total, *counts))
    schema = {"rollout": pl.String, "model": pl.String, "day": pl.Date, "is_total": pl.Boolean}
    usages = pl.DataFrame(rows, schema | dict.fromkeys((*_COUNTS, "tokens"), pl.Int64), orient="row")
    priced = prices.cost_of(audited.snapshot, audited.rules.pricing, usages) if rows else pl.Series(dtype=pl.Float64)
    whole = (pl.when(~pl.col(name).has_nulls()).then(pl.sum(name)).cast(pl.Float64) for name in ("tokens", "priced"))
    totals = usages.with_columns(priced=priced).group_by("rollout").agg(whole)
    joined = rollouts.drop("trace").join(totals, on="rollout", how="left", maintain_order="left")
    return joined.with_columns(cost_usd=pl.coalesce("cost_usd", "priced"))


def _per_success(audited: AuditedRun, scope: Scope, metric: str) -> Measurement:
    """The mean over all attempts, divided by the corrected rate. The interval is MOVER's on the log scale."""
    column, unit, noun = _SPENT[metric]
    measurement, known = recorded.begun(metric, scope.cell, scope.rollouts, column, unit)
    measurement.rests_on_labels, measurement.n_audited = True, measurement_of(metric, scope).n_audited
    rate = scope.estimate
    if measurement.calculation["missing"]:
        measurement.refusal = recorded.unknown(audited, measurement, noun)
    elif rate and not rate.value:
        listing = run_command(audited.run, "rollouts", "--outcome", "failure")
        measurement.refusal = Refusal("withheld", f"There is no success to divide by. To list the failures: {listing}")
    elif rate:
        mean = recorded.mean_of(audited, known, column)
        measurement.value = ratio = mean.value / rate.value
        if mean.half_width is not None and rate.low > 0:
            spent, link = mean.half_width / mean.value if mean.value else 0.0, _correlation(audited, known, column)
            down, up = (
                math.sqrt(max(0.0, spent**2 + side**2 - 2 * link * spent * side))
                for side in (math.log(rate.high / rate.value), math.log(rate.value / rate.low))
            )
            measurement.low, measurement.high = ratio * math.exp(-down), ratio * math.exp(up)
    return measurement


def _correlation(audited: AuditedRun, rows: pl.DataFrame, column: str) -> float:
    """Failures that run long widen the ratio's interval. Successes that do are not trusted to narrow it."""
    is_known = rows["success"].is_not_null().to_numpy()
    cluster = recorded.clusters_of(audited, rows)
    labelled = np.bincount(cluster, is_known)
    spent = (np.bincount(cluster, rows[column].to_numpy()) / np.bincount(cluster))[labelled > 0]
    passed = np.bincount(cluster, np.nan_to_num(rows["success"].to_numpy()))[labelled > 0] / labelled[labelled > 0]
    if spent.size < 2 or np.ptp(spent) == 0 or np.ptp(passed) == 0:
        return 0.0
    return min(0.0, float(np.corrcoef(spent, passed)[0, 1]))


def _latency(audited: AuditedRun, scope: Scope, percent: int) -> Measurement:
    """Woodruff's interval: that of the share below the percentile, read back through the durations."""
    measurement, known = recorded.begun(f"latency_p{percent}", scope.cell, scope.rollouts, "duration_s", "seconds")
    if recorded.is_patchy(audited, measurement):
        measurement.refusal = recorded.unknown(audited, measurement, "duration")
    elif known.height:
        order = np.argsort(known["duration_s"].to_numpy(), kind="stable")
        durations, tasks = known["duration_s"].to_numpy()[order], known["task_code"].to_numpy()[order]
        weights = recorded.task_weights(tasks)
        shares = np.cumsum(weights / weights.sum())
        place = min(int(np.searchsorted(shares, percent / 100 - 1e-9)), known.height - 1)
        measurement.value = float(durations[place])
        below = recorded.rate_of(audited, tasks, (np.arange(known.height) <= place).astype(float))
        # With few rollouts even the slowest does not bound a high percentile.
        if below and max(percent / 100, 1 - percent / 100) ** known.height <= 0.025:
            low, high = np.searchsorted(shares, [below.low, below.high]).clip(max=known.height - 1)
            measurement.low, measurement.high = float(durations[min(low, place)]), float(durations[max(high, place)])
    return measurement


def _time_to_success(audited: AuditedRun, scope: Scope) -> Measurement:
    """The mean duration of the successes in the audit's sample, each standing for its share of its stratum."""
    sample, rows = scope.sample, scope.rollouts
    weights = recorded.task_weights(sample.task)
    whole, sampled = np.bincount(sample.stratum, weights), np.bincount(sample.stratum, weights * sample.is_audited)
    places = np.flatnonzero(sample.is_audited & (sample.value == 1))
    strata = sample.stratum[places]
    successes = (rows.drop_nulls("stratum") if rows["stratum"].has_nulls() else rows)[places]
    successes = successes.hstack([pl.Series("weight", weights[places] * whole[strata] / sampled[strata])])
    measurement, known = recorded.begun("time_to_success", scope.cell, successes, "duration_s", "seconds")
    measurement.rests_on_labels, measurement.n_audited = True, int((known["source"] == "human").sum())
    if recorded.is_patchy(audited, measurement):
        measurement.refusal = recorded.unknown(audited, measurement, "duration")
    elif known.height:
        recorded.set_mean(measurement, recorded.mean_of(audited, known, "duration_s", known["weight"].to_numpy()))
    return measurement
