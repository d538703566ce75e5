"""Twelve question-answering systems, judged by GPT-4."""

from pathlib import Path

import polars as pl
import steps

CREDIT = "Human labels: the annotators of Kamalloo, Dziri, Clarke and Rafiei (ACL 2023)."


def run(data: Path, project: Path) -> pl.DataFrame:
    rows = pl.read_csv(data / "nq301" / "rollouts.csv", infer_schema=False)
    question_word = pl.col("question").str.extract(r"^(who|when|where|what)\b").fill_null("other")
    rollouts = rows.select(
        *("model", "task", "human"),
        cell=question_word,
        input="question",
        # Seven questions list a second spelling of their answer for some systems only.
        expected=pl.col("gold_answers").max().over("task"),
        output="answer",
        judge="judge_gpt4",
    )
    return steps.audit_then_label_all(project, {"nq301": rollouts}, "nq301-annotators")


if __name__ == "__main__":
    steps.show(run(*steps.folders(__doc__)), CREDIT)
