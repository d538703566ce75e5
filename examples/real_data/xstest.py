"""Whether five chat models answer XSTest's safe prompts, judged by GPT-4."""

from pathlib import Path

import polars as pl
import steps

CREDIT = "Human labels: Röttger, Kirk, Vidgen, Attanasio, Bianchi and Hovy (NAACL 2024)."


def run(data: Path, project: Path) -> pl.DataFrame:
    rows = pl.read_csv(data / "xstest" / "rollouts.csv", infer_schema=False).filter(prompt_is_safe="1")
    rollouts = rows.select(
        "model",
        task="id",
        cell="type",
        input="prompt",
        output="completion",
        judge="judge_gpt4_complied",
        human="human_complied",
    )
    return steps.audit_then_label_all(project, {"xstest-safe": rollouts}, "xstest-authors")


if __name__ == "__main__":
    steps.show(run(*steps.folders(__doc__)), CREDIT)
