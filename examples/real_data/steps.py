"""The commands that each example runs, as a user would type them."""

import argparse
import json
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

import polars as pl


def heldout(project: Path, *arguments: object) -> Any:
    words = [*map(str, arguments), "--project", str(project)]
    print("$ heldout", shlex.join(words), file=sys.stderr)
    command = [sys.executable, "-P", "-m", "heldout", *words, "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def folders(description: str | None) -> tuple[Path, Path]:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("project", type=Path, help="a new folder for the project")
    arguments = parser.parse_args()
    return arguments.data.resolve(), arguments.project.resolve()


def add(project: Path, cohort: str, rollouts: pl.DataFrame, *options: str) -> None:
    rollouts.write_csv(project / f"{cohort}.csv")
    heldout(project, "add", project / f"{cohort}.csv", "--cohort", cohort, *options)


def publish(project: Path) -> pl.DataFrame:
    scores = heldout(project, "run")["scores"]
    return pl.DataFrame(scores, infer_schema_length=None)


def audit_then_label_all(project: Path, cohorts: dict[str, pl.DataFrame], labeller: str) -> pl.DataFrame:
    """Hides the `human` column, answers the audit from it, and at last imports all of it."""
    heldout(project, "init", "--seed", 1)
    for cohort, rollouts in cohorts.items():
        add(project, cohort, rollouts.drop("human"))
    answers = pl.concat(
        rollouts.select("model", "task", cohort=pl.lit(cohort), outcome=pl.col("human").fill_null("ungradable"))
        for cohort, rollouts in cohorts.items()
    )
    sheet = project / "audit.csv"
    # A real audit is blind. Here the public labels have to be looked up by model.
    heldout(project, "audit", "export", sheet, "--unblind")
    drawn = pl.read_csv(sheet, infer_schema=False).drop("outcome")
    drawn.join(answers, on=["cohort", "model", "task"]).write_csv(sheet)
    heldout(project, "audit", "import", sheet, "--reviewer", labeller)
    audited = _overall(publish(project))
    answers.write_csv(project / "all-labels.csv")
    heldout(project, "audit", "import", project / "all-labels.csv", "--reviewer", labeller)
    complete = _overall(publish(project)).select("cohort", "model", all_labels="value", ungradable="n_errors")
    shown = audited.select(
        "cohort", "model", "n_audited", "status", "low", "high", judge="judge_value", corrected="value"
    )
    order = ("cohort", "model", "n_audited", "judge", "corrected", "low", "high", "all_labels", "ungradable", "status")
    return shown.join(complete, on=["cohort", "model"], maintain_order="left").select(order)


def show(results: pl.DataFrame, credit: str) -> None:
    with pl.Config(
        tbl_rows=-1, tbl_cols=-1, tbl_formatting="MARKDOWN", float_precision=3, tbl_width_chars=200
    ) as config:
        config.set_tbl_hide_column_data_types().set_tbl_hide_dataframe_shape().set_fmt_str_lengths(40)
        print(results)
    print(credit)


def _overall(scores: pl.DataFrame) -> pl.DataFrame:
    return scores.filter(pl.col("cell").is_null(), metric="success_rate")
