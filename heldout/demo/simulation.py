"""Simulated robot policies, a biased judge and fallible reviewers."""

from itertools import product

import numpy as np
import polars as pl

OBJECTS = ("cube", "mug", "cloth")
LIGHTING = ("bright", "dim")
TASKS_PER_CELL = 25
TRIALS = 2

# The chance of success by object, and what dim light takes off it. The last version drops more than it gains.
POLICIES = {
    "policy-v1": ({"cube": 0.70, "mug": 0.45, "cloth": 0.25}, 0.10),
    "policy-v2": ({"cube": 0.92, "mug": 0.80, "cloth": 0.50}, 0.10),
    "policy-v3": ({"cube": 0.95, "mug": 0.85, "cloth": 0.65}, 0.50),
}
JUDGE_PASSES_FAILURES = {"bright": 0.15, "dim": 0.45}
JUDGE_FAILS_SUCCESSES = 0.02
REVIEWER_SLIPS = 0.02


def simulate_tasks() -> pl.DataFrame:
    return pl.DataFrame(
        {
            "task": f"{thing}-{light}-{number:02}",
            "cell": f"{thing}/{light}",
            "input": f"Put the {thing} in the bin.",
            "failure_mode": "grasp_slip" if thing == "cloth" else "missed_target",
            "group.location": f"simulated-kitchen-{number % 5 + 1}",
        }
        for thing, light, number in product(OBJECTS, LIGHTING, range(1, TASKS_PER_CELL + 1))
    )


def simulate_rollouts(model: str, tasks: pl.DataFrame, random: np.random.Generator) -> pl.DataFrame:
    """The rollout table, and `truth`, which Heldout is never shown."""
    chances, dim_penalty = POLICIES[model]
    rows = []
    for (task, cell), trial in product(tasks.select("task", "cell").rows(), range(1, TRIALS + 1)):
        thing, light = cell.split("/")
        truth = random.random() < chances[thing] - (dim_penalty if light == "dim" else 0)
        passes = random.random() < (1 - JUDGE_FAILS_SUCCESSES if truth else JUDGE_PASSES_FAILURES[light])
        is_unsure = random.random() < (0.01 if passes == truth else 0.08)
        rows.append(
            {
                "model": model,
                "task": task,
                "trial": trial,
                "rollout_id": f"{task}-{trial}",
                "judge": passes,
                "judge_confidence": round(random.uniform(0.4, 0.59) if is_unsure else random.uniform(0.7, 1), 2),
                "duration_s": round(random.uniform(8, 20), 1),
                "truth": truth,
            }
        )
    return pl.DataFrame(rows)


def simulate_review(truth: pl.Series, random: np.random.Generator) -> pl.Series:
    return truth ^ pl.Series(random.random(truth.len()) < REVIEWER_SLIPS)
