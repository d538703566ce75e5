"""Seven policies on real DROID robots, graded by people for success and progress."""

from pathlib import Path

import polars as pl
import steps

CREDIT = "Grades: RoboArena's evaluators (Atreya, Pertsch, Lee et al., 2025)."


def run(data: Path, project: Path) -> pl.DataFrame:
    steps.heldout(project, "init", "--seed", 1)
    # Each policy ran in 80% to 85% of the sessions, so the default of 90% would withhold them all.
    (project / "methodologies" / "v1.yaml").write_text("gates: {min_task_coverage: 0.8}\n")
    renames = ["--map=session=task", "--map=human_success=human", "--map=human_progress=progress"]
    episodes = data / "roboarena" / "episodes.csv"
    steps.heldout(project, "add", episodes, "--cohort", "droid", "--reviewer", "roboarena-evaluators", *renames)
    scores = steps.publish(project).filter(pl.col("metric").is_in(["success_rate", "progress"]))
    return scores.select("metric", "model", "n", "value", "low", "high").sort("metric", "model")


if __name__ == "__main__":
    steps.show(run(*steps.folders(__doc__)), CREDIT)
