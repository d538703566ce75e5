"""Real robot trials of TRI's Large Behavior Models: a few tasks, with 50 trials of each."""

from pathlib import Path

import polars as pl
import steps

CREDIT = "Trials and outcomes: the LBM team at Toyota Research Institute."


def run(data: Path, project: Path) -> pl.DataFrame:
    steps.heldout(project, "init", "--seed", 1)
    (project / "methodologies" / "v1.yaml").write_text("scoring: {population: these_tasks_only}\n")
    rows = pl.read_csv(data / "tri-lbm" / "episodes.csv", infer_schema=False).filter(environment="real")
    # The same task under other conditions is another task, in another cell.
    rollouts = rows.select("model", "trial", task=pl.col("panel") + "/" + pl.col("task"), cell="panel", human="success")
    # The zero-shot model was not run on the unseen tasks, so they are a cohort of their own.
    is_unseen = pl.col("cell").str.contains("Unseen")
    steps.add(project, "seen", rollouts.filter(~is_unseen), "--reviewer", "tri-lbm-team")
    steps.add(project, "unseen", rollouts.filter(is_unseen), "--reviewer", "tri-lbm-team")
    cells = steps.publish(project).filter(pl.col("cell").is_not_null(), metric="success_rate")
    return cells.select("cell", "model", "n", "value", "low", "high").sort("cell", "model")


if __name__ == "__main__":
    steps.show(run(*steps.folders(__doc__)), CREDIT)
