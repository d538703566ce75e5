"""Has the methodology's graders grade the rollouts that they have not seen."""

from collections.abc import Sequence

import polars as pl

from heldout.grading.matching import grade_by_matching
from heldout.grading.record import record_pre_grades
from heldout.grading.tables import PRE_GRADES
from heldout.methodology.graders import GraderRules
from heldout.methodology.rules import Rules
from heldout.project import Project
from heldout.rollouts.runs import Run, rollouts_of
from heldout.storage.snapshot import Snapshot


def ungraded(snapshot: Snapshot, run: Run, grader: GraderRules) -> pl.LazyFrame:
    graded = snapshot.scan(PRE_GRADES, [run.run_key]).filter(grader_digest=grader.digest).select("rollout")
    return rollouts_of(snapshot, run).filter(status="completed").join(graded, on="rollout", how="anti")


def grade_runs(project: Project, snapshot: Snapshot, rules: Rules, runs: Sequence[Run]) -> int:
    """Returns how many pre-grades were added."""
    frames = []
    for run in runs:
        for grader in rules.graders:
            if not grader.applies_to(run.cohort):
                continue
            rollouts = ungraded(snapshot, run, grader).select("rollout", "run_key", "output", "expected").collect()
            if rollouts.height:
                about = {"source": "code", "author": grader.name, "grader_digest": grader.digest}
                grades = rollouts.select("rollout", "run_key", **{k: pl.lit(v) for k, v in about.items()})
                frames.append(grades.hstack(grade_by_matching(rollouts, grader)))
    if not frames:
        return 0
    with project.store.batch("grade") as batch:
        return record_pre_grades(batch, pl.concat(frames).sort("rollout", "author"), rules.success.criterion)
