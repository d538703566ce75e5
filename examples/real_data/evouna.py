"""Five systems on Natural Questions and TriviaQA, judged by lexical match."""

from pathlib import Path

import polars as pl
import steps

CREDIT = "Human labels: the team of Cunxiang Wang et al. (NeurIPS 2023)."


def run(data: Path, project: Path) -> pl.DataFrame:
    rows = pl.read_csv(data / "evouna" / "rollouts.csv", infer_schema=False)
    rollouts = rows.select(
        "model",
        "task",
        "human",
        cell="dataset",
        input="question",
        expected="gold_answers",
        output="answer",
        judge="judge_lexical",
    )
    return steps.audit_then_label_all(project, {"evouna": rollouts}, "evouna-authors")


if __name__ == "__main__":
    steps.show(run(*steps.folders(__doc__)), CREDIT)
