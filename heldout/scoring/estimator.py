"""The corrected rate: a stratified estimate from audited labels, with its interval.

`docs/methods.md` gives the formulas. The two sources of doubt are combined by MOVER (Zou and Donner, 2008).
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from heldout.scoring.intervals import Interval, student_t, wilson

ESTIMATOR_VERSION = 1
"""Raise it with any change that moves a published number, so that `verify` can say so."""

Floats = NDArray[np.float64]
Integers = NDArray[np.integer]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Sample:
    """One entry for each rollout of a run or a cell, without harness errors."""

    stratum: Integers
    task: Integers
    is_audited: Flags
    value: Floats
    """From 0 to 1, and read only where audited. NaN there is an ungradable rollout."""
    judge_score: Floats | None = None
    """For a graded score such as progress: the audit then corrects the judge's mean."""

    def where(self, keep: Flags | Integers) -> "Sample":
        judge_score = None if self.judge_score is None else self.judge_score[keep]
        return Sample(self.stratum[keep], self.task[keep], self.is_audited[keep], self.value[keep], judge_score)


@dataclass(frozen=True)
class Stratum:
    code: int
    rollouts: int
    audited: int
    """Ungradable ones included."""
    weight: float
    """Its share of the estimate."""
    mean: float
    correction: float
    """The audit's mean of human minus judge score; the mean itself where there is no judge score."""
    effective_size: float
    gradable_share: float

    @property
    def unaudited_share(self) -> float:
        return 1 - self.audited / self.rollouts


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    strata: tuple[Stratum, ...]
    tasks: int
    design_effect: float
    task_interval: Interval
    """The interval that would remain if every rollout were audited."""
    task_codes: Integers
    task_means: Floats
    """The mean of z for each task, whose spread shows the doubt from the draw of tasks."""
    audit_variance: float


def corrected_rate(
    sample: Sample,
    *,
    these_tasks_only: bool = False,
    run: Estimate | None = None,
    pseudo_labels: float = 2,
) -> Estimate | None:
    """None if nothing gradable is left.

    For a cell, `run` is the whole run's estimate: the cell's unaudited rollouts are pulled towards it.
    """
    sample = _without_settled_ungradables(sample)
    if not sample.task.size:
        return None
    task_codes, task, trials = tally(sample.task)
    weight = 1 / trials[task]
    judge = np.zeros(task.size) if sample.judge_score is None else sample.judge_score
    priors = {stratum.code: stratum.correction for stratum in run.strata} if run else {}
    z = np.empty(task.size)
    strata, pulled = [], []
    for code in np.flatnonzero(np.bincount(sample.stratum)).tolist():
        inside = np.flatnonzero(sample.stratum == code)
        stratum, z[inside] = _measure_stratum(code, sample.where(inside), weight[inside], judge[inside], priors)
        strata.append(stratum)
        pulled.append(_pulled_mean(stratum, priors, pseudo_labels))
    total = sum(stratum.weight for stratum in strata)
    if total == 0:
        return None
    strata = [replace(stratum, weight=stratum.weight / total) for stratum in strata]
    rate = _clip(sum(stratum.weight * stratum.mean for stratum in strata))
    gradable = sum(stratum.rollouts * stratum.gradable_share for stratum in strata) / task.size
    size = gradable * weight.sum() ** 2 / (weight**2).sum()
    task_means = np.bincount(task, z * weight).astype(np.float64)
    audit_variance = sum(
        s.weight**2 * s.unaudited_share * s.mean * (1 - s.mean) / s.effective_size for s in strata if s.effective_size
    )
    is_clustered = not these_tasks_only and 1 < trials.size < task.size
    task_interval, design_effect = _task_doubt(rate, size, task_means if is_clustered else None, audit_variance)
    low, high = combine_doubts(rate, strata, task_interval)
    value = _clip(sum(stratum.weight * mean for stratum, mean in zip(strata, pulled, strict=True)))
    return Estimate(
        *(value, min(low, value), max(high, value), tuple(strata), trials.size, design_effect),
        *(task_interval, task_codes, task_means, audit_variance),
    )


def known_rate_interval(task: Integers, values: Floats, *, these_tasks_only: bool = False) -> Interval:
    """What `corrected_rate` gives when every value is known. Tasks are numbered from 0, with no gap."""
    trials = np.bincount(task)
    task_means = np.bincount(task, values) / trials
    is_clustered = not these_tasks_only and 1 < trials.size < task.size
    size = trials.size**2 / float((1 / trials).sum())
    return _task_doubt(_clip(task_means.mean()), size, task_means if is_clustered else None, 0.0)[0]


def combine_doubts(rate: float, strata: Sequence[Stratum], task_interval: Interval) -> Interval:
    """Adds the audit's doubt to the doubt from the draw of tasks, in quadrature and on each side."""
    down, up = (rate - task_interval.low) ** 2, (task_interval.high - rate) ** 2
    for stratum in strata:
        low, high = wilson(stratum.mean, stratum.effective_size)
        scale = stratum.weight**2 * stratum.unaudited_share
        down += scale * (stratum.mean - low) ** 2
        up += scale * (high - stratum.mean) ** 2
    return Interval(_clip(rate - math.sqrt(down)), _clip(rate + math.sqrt(up)))


def task_weighted_mean(values: Floats, task: Integers) -> float | None:
    """The mean over tasks of each one's mean, leaving out NaN."""
    known = ~np.isnan(values)
    if not known.any():
        return None
    _, index, trials = tally(task[known])
    return _clip(float((values[known] / trials[index]).sum() / trials.size))


def tally(codes: Integers) -> tuple[Integers, Integers, Integers]:
    """As `np.unique` with the inverse and the counts. Codes are small numbers, so nothing needs sorting."""
    counts = np.bincount(codes)
    is_present = counts > 0
    return np.flatnonzero(is_present), (np.cumsum(is_present) - 1)[codes], counts[is_present]


def _without_settled_ungradables(sample: Sample) -> Sample:
    """In a stratum that was audited in full they are simply errors, and their tasks have fewer trials."""
    is_ungradable = sample.is_audited & np.isnan(sample.value)
    if not is_ungradable.any():
        return sample
    return sample.where(~is_ungradable | np.isin(sample.stratum, sample.stratum[~sample.is_audited]))


def _measure_stratum(
    code: int, sample: Sample, weight: Floats, judge: Floats, priors: Mapping[int, float]
) -> tuple[Stratum, Floats]:
    graded = sample.is_audited & ~np.isnan(sample.value)
    total, audited_weight, graded_weight = weight.sum(), weight[sample.is_audited].sum(), weight[graded].sum()
    gradable_share = graded_weight / audited_weight if audited_weight else 1.0
    judge_mean = float(weight @ judge / total)
    residuals = sample.value[graded] - judge[graded]
    if graded_weight:
        correction = float(weight[graded] @ residuals / graded_weight)
        effective_size = graded_weight**2 / (weight[graded] ** 2).sum()
    else:
        # With no label the interval is (0, 1), so this only places its centre.
        correction, effective_size = priors.get(code, 0.5 - judge_mean), 0.0
    z = judge + correction
    if graded_weight:
        z[graded] += (residuals - correction) * total / graded_weight
    stratum = Stratum(
        *(code, weight.size, int(sample.is_audited.sum()), float(total * gradable_share)),
        *(_clip(judge_mean + correction), correction, float(effective_size), float(gradable_share)),
    )
    return stratum, z


def _pulled_mean(stratum: Stratum, priors: Mapping[int, float], pseudo_labels: float) -> float:
    if stratum.code not in priors or not pseudo_labels:
        return stratum.mean
    pull = pseudo_labels / (stratum.effective_size + pseudo_labels)
    return _clip(stratum.mean + stratum.unaudited_share * pull * (priors[stratum.code] - stratum.correction))


def _task_doubt(rate: float, size: float, task_means: Floats | None, audit_variance: float) -> tuple[Interval, float]:
    """The interval from the draw of tasks, and the design effect. With no `task_means`, trials are independent."""
    if task_means is None:
        return wilson(rate, size), 1.0
    # At most, each task is worth one trial.
    design_effect = max(1.0, size / task_means.size)
    independent = rate * (1 - rate) / size
    if independent >= 1e-15:
        clustered = float(task_means.var(ddof=1)) / task_means.size
        design_effect = min(design_effect, max(1.0, (clustered - audit_variance) / independent))
    return wilson(rate, size / design_effect, student_t(task_means.size - 1)), design_effect


def _clip(rate: float) -> float:
    return min(1.0, max(0.0, float(rate)))
