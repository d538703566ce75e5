"""Stands in for your robots and your reviewers in the tutorial. Everything it writes is simulated.

python simulate.py rollouts MODEL FILE    writes 200 judged rollouts of policy-a or policy-b
python simulate.py review SHEET           fills in an audit sheet
"""

import csv
import random
import sys
from pathlib import Path

SUCCESS_RATES = {"policy-a": 0.45, "policy-b": 0.8}
ENDINGS = {True: "The object is in the bin.", False: "The object is beside the bin."}


def rollouts(model: str) -> list[dict[str, object]]:
    chance, rows = random.Random(model), []
    for number in range(200):
        succeeded = chance.random() < SUCCESS_RATES[model]
        # The judge passes three failures in ten.
        verdict = "pass" if succeeded or chance.random() < 0.3 else "fail"
        cell = ("rigid", "soft")[number % 2]
        rows.append(
            {"policy": model, "task": f"pick-{number:03}", "cell": cell, "output": ENDINGS[succeeded], "judge": verdict}
        )
    return rows


def reviewed(sheet: Path) -> list[dict[str, object]]:
    rows = csv.DictReader(sheet.read_text(encoding="utf-8-sig").splitlines())
    return [row | {"outcome": "success" if row["output"] == ENDINGS[True] else "failure"} for row in rows]


if __name__ == "__main__":
    path = Path(sys.argv[-1])
    table = rollouts(sys.argv[2]) if sys.argv[1] == "rollouts" else reviewed(path)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(table[0]))
        writer.writeheader()
        writer.writerows(table)
