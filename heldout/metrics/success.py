"""The success rate."""

from collections.abc import Iterator

import polars as pl

from heldout.audit.strata import AuditedRun
from heldout.scoring.measurement import Measurement
from heldout.scoring.samples import RAW_SUCCESS, estimate_scopes, measurement_of

SUCCESS_RATE = "success_rate"


def measure(audited: AuditedRun) -> Iterator[Measurement]:
    has_judge = audited.rollouts["judge_success"].count() > 0
    for scope in estimate_scopes(audited, raw=RAW_SUCCESS if has_judge else pl.lit(None)):
        measurement = measurement_of(SUCCESS_RATE, scope)
        success, is_aborted = scope.rollouts["success"], scope.rollouts["outcome"] == "aborted"
        measurement.n_success = int((success == 1).sum())
        measurement.n_aborted = int(is_aborted.sum())
        measurement.n_failure = int(((success == 0) & ~is_aborted).sum())
        yield measurement
