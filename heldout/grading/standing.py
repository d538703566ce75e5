"""Combines a rollout's pre-grades into the one that stands."""

import polars as pl

from heldout.grading.tables import IMPORTED, PRE_GRADES, VERIFIED
from heldout.methodology.rules import Rules
from heldout.outcomes import FAILURE
from heldout.rollouts.runs import Run
from heldout.storage.snapshot import Snapshot


def current_grades(snapshot: Snapshot, run: Run, rules: Rules) -> pl.DataFrame:
    """Each grader's last verdict on each rollout, with `is_trusted` and `is_success`."""
    graders = [grader for grader in rules.graders if grader.applies_to(run.cohort)]
    digest = pl.col("grader_digest")
    # An imported judge only sorts rollouts into strata, so it serves whatever its criterion was.
    is_verified = (digest == VERIFIED) & pl.col("criterion").is_in(rules.success.accepted_criteria)
    counts = (digest == IMPORTED) | is_verified | digest.is_in([grader.digest for grader in graders])
    trusted = [grader.digest for grader in graders if getattr(grader, "trusted", False)]
    grades = snapshot.scan(PRE_GRADES, [run.run_key]).filter(counts).drop("run_key", "recorded_at").collect()
    if grades["rollout"].n_unique() < grades.height:
        grader = pl.when(digest == IMPORTED).then("author").otherwise(digest)
        in_order = grades.sort("batch", "position")
        grades = in_order.filter(pl.struct("rollout", grader).is_last_distinct())
    return grades.with_columns(
        is_trusted=digest.is_in([VERIFIED, *trusted]),
        is_success=pl.col("outcome").is_in(rules.success.outcomes),
    )


def verified_outcomes(grades: pl.DataFrame) -> pl.DataFrame:
    """One row a rollout. Where several trusted checks spoke, it must pass them all."""
    checks = grades.filter("is_trusted").drop_nulls("outcome")
    if checks["rollout"].n_unique() < checks.height:
        checks = checks.with_columns(pl.col("progress").min().over("rollout"))
        checks = checks.sort("is_success", "author").unique("rollout", keep="first")
    return checks.select("rollout", verified="outcome", verified_progress="progress")


def judge_outcomes(grades: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """One row a rollout: the judges' majority (a tie fails), and why it is contested, if it is."""
    threshold = rules.audit.contested_below
    reason = pl.coalesce(
        "contested_reason",
        pl.when(pl.col("outcome").is_null()).then(pl.lit("a judge gave no verdict")),
        pl.when(pl.col("confidence") < threshold).then(pl.lit(f"confidence is under {threshold:g}")),
    )
    judged = grades.filter(~pl.col("is_trusted") | pl.col("outcome").is_null()).with_columns(contested_reason=reason)
    if judged["rollout"].n_unique() < judged.height:
        share = pl.col("is_success").mean()
        judged = judged.group_by("rollout").agg(
            pl.when(share == 0.5)
            .then(pl.lit(FAILURE))
            .otherwise(pl.col("outcome").filter(pl.col("is_success") == (share > 0.5)).first())
            .alias("outcome"),
            pl.col("confidence").min(),
            pl.col("progress").median(),
            pl.col("source").max(),
            pl.coalesce(
                pl.col("contested_reason").drop_nulls().first(),
                pl.when(share.is_between(0, 1, closed="none")).then(pl.lit("the judges disagree")),
            ),
        )
    return judged.select(
        "rollout",
        "contested_reason",
        pre_grade="outcome",
        pre_grade_source="source",
        confidence="confidence",
        judge_progress="progress",
    )
