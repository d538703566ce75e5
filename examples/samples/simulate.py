"""Stands in for your models, users and reviewers in the docs. Everything it writes is simulated.

python simulate.py rollouts FILE MODEL    writes 200 judged rollouts of policy-a or policy-b
python simulate.py review FILE            fills in the outcomes of an audit sheet
python simulate.py notes FILE             fills in the notes of a sheet of failures
python simulate.py traces FILE            writes five weeks of production traces, the last of them worse
python simulate.py votes FILE             writes 300 votes among three models
"""

import csv
import random
import sys
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

Rows = Iterator[dict[str, object]]

SUCCESS_RATES = {"policy-a": 0.45, "policy-b": 0.8}
ENDINGS = {True: "The object is in the bin.", False: "The object is beside the bin."}
STRENGTHS = {"atlas-2": 4, "birch-1": 2, "cedar-1": 1}


def rollouts(model: str) -> Rows:
    chance = random.Random(model)
    for number in range(200):
        succeeded = chance.random() < SUCCESS_RATES[model]
        # The judge passes three failures in ten.
        verdict = "pass" if succeeded or chance.random() < 0.3 else "fail"
        task, cell = f"pick-{number:03}", ("rigid", "soft")[number % 2]
        yield {"policy": model, "task": task, "cell": cell, "output": ENDINGS[succeeded], "judge": verdict}


def review(sheet: Path) -> Rows:
    for row in _read(sheet):
        yield row | {"outcome": "success" if row["output"] == ENDINGS[True] else "failure"}


def notes(sheet: Path) -> Rows:
    for row in _read(sheet):
        yield row | {"note": "It let go before it was over the bin."}


def traces() -> Rows:
    chance = random.Random(1)
    for number in range(2000):
        week, arm = number // 400, ("prompt-a", "prompt-b")[number % 2]
        failure_rate = 0.4 if (week, arm) == (4, "prompt-b") else 0.1
        day = date(2026, 1, 5) + timedelta(weeks=week)
        yield {"rollout_id": number, "started_at": day, "arm": arm, "verified": chance.random() > failure_rate}


def votes() -> Rows:
    chance = random.Random(1)
    for _ in range(300):
        pair = chance.sample(list(STRENGTHS), 2)
        (winner,) = chance.choices("ab", [STRENGTHS[model] for model in pair])
        yield {"model_a": pair[0], "model_b": pair[1], "winner": winner}


def _read(sheet: Path) -> Rows:
    return csv.DictReader(sheet.read_text(encoding="utf-8-sig").splitlines(keepends=True))


def _write(path: str, rows: Rows) -> None:
    table = list(rows)
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(table[0]))
        writer.writeheader()
        writer.writerows(table)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["rollouts", path, model] if model in SUCCESS_RATES:
            _write(path, rollouts(model))
        case ["review", path]:
            _write(path, review(Path(path)))
        case ["notes", path]:
            _write(path, notes(Path(path)))
        case ["traces", path]:
            _write(path, traces())
        case ["votes", path]:
            _write(path, votes())
        case _:
            sys.exit(__doc__)
