"""Rollouts with the label that stands."""

from collections.abc import Sequence

import polars as pl

from heldout.audit.strata import AuditedRun, audit_run
from heldout.errors import InputError
from heldout.methodology.files import load_methodology
from heldout.outcomes import FAILURE, HUMAN_OUTCOMES, SPELLINGS, SUCCESS
from heldout.project import Project
from heldout.rollouts.runs import list_runs, rollouts_of

OUTCOME_FILTERS = (*HUMAN_OUTCOMES, "error", "unlabelled")
_LABEL = (
    "outcome",
    "source",
    "progress",
    "pre_grade",
    "confidence",
    "human",
    "contested_reason",
    "in_sample",
)
_ROLLOUT = (
    "rollout",
    "cohort",
    "model",
    "task",
    "cell",
    "rollout_id",
    "trial",
    "status",
    "evaluation_membership",
)
_DETAILS = (
    "input",
    "output",
    "expected",
    "error",
    "media",
    "started_at",
    "duration_s",
    "cost_usd",
    "metadata",
)


def rollouts(
    project: Project,
    *,
    model: str | None = None,
    cohort: str | None = None,
    cell: str | None = None,
    outcomes: Sequence[str] = (),
    limit: int | None = None,
) -> pl.DataFrame:
    """Rollouts of the active cohorts as they stand now, by run and in the order they were added.

    `success` and `failure` among `outcomes` take in every label that counts as one.
    """
    wanted = pl.any_horizontal(_has_outcome(outcome) for outcome in outcomes) if outcomes else pl.lit(True)
    if cell is not None:
        wanted &= pl.col("cell") == cell
    snapshot, rules = project.store.snapshot(), load_methodology(project).rules
    parts: list[pl.DataFrame] = []
    for run in list_runs(snapshot, model=model, cohort=cohort):
        room = None if limit is None else limit - sum(part.height for part in parts)
        if room is None or room > 0:
            parts.append(_listed(audit_run(snapshot, run, rules, project.seed), wanted, room))
    return pl.concat(parts) if parts else pl.DataFrame(schema=dict.fromkeys((*_ROLLOUT, *_LABEL, *_DETAILS), pl.String))


def _listed(audited: AuditedRun, wanted: pl.Expr, limit: int | None) -> pl.DataFrame:
    labels = audited.rollouts.filter(wanted).select("rollout", *_LABEL)
    rows = rollouts_of(audited.snapshot, audited.run).join(labels.lazy(), on="rollout").sort("batch", "position")
    version = pl.lit(audited.run.version.cohort_version, pl.Int64).alias("cohort_version")
    return rows.select(*_ROLLOUT, version, *_LABEL, *_DETAILS, "batch").slice(0, limit).collect()


def _has_outcome(written: str) -> pl.Expr:
    outcome = SPELLINGS.get(written.lower(), written.lower())
    if outcome not in OUTCOME_FILTERS:
        raise InputError(f"{written!r} is not an outcome. Choose from {', '.join(OUTCOME_FILTERS)}.")
    special = {
        SUCCESS: pl.col("success") == 1,
        FAILURE: pl.col("success") == 0,
        "error": pl.col("status") == "error",
        "unlabelled": pl.col("outcome").is_null() & (pl.col("status") != "error"),
    }
    return special.get(outcome, pl.col("outcome") == outcome)
