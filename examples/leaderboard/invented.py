"""The example's tables. Every model, developer, leaderboard, rater, price and result in them is invented."""

from itertools import product

Rows = list[dict[str, object]]
DATED = {"date": "2026-01-15", "source": "invented for this example"}
REELS = range(1, 9)


def specs() -> Rows:
    columns = ("model", "developer", "context_window", "max_output_tokens", "input_modalities", "features")
    language = [
        ("atlas-2", "Atlas Labs", "200k", "64k", "text; image", "tool_calls; reasoning; structured_output"),
        ("birch-1", "Birch", "128k", "16k", "text", "tool_calls; structured_output"),
        ("cedar-1", "Cedar", "32k", "4k", "text", "tool_calls"),
    ]
    rows: Rows = [dict(zip(columns, row, strict=True), category="language") for row in language]
    rows[0] |= {"aliases": "atlas-2-thinking", "price.input": 4, "price.output": 20, "price.long_context_above": "100k"}
    video = {"category": "video", "native_resolution": "1080p", "max_duration_s": 10, "endpoints": "generate"}
    video |= {"input_modalities": "text; image", "output_modalities": "video"}
    rows += [video | {"model": f"reel-{n}", "developer": f"Studio {n % 3 + 1}"} for n in (*REELS, 9)]
    rows.append(video | {"model": "reel-8-edit", "family": "reel-8", "endpoints": "edit"})
    rows.append({"model": "cutout-1", "developer": "Cedar", "category": "utility"})
    return [row | DATED for row in rows]


def leaderboards() -> Rows:
    arena = {"leader": 1400, "atlas-2-thinking": 1350, "atlas-2": 1300, "birch-1": 1200, "atlas-2-mini": 1150}
    boards = {
        ("language", "Sample Arena"): arena | {"older": 1100, "oldest": 1000},
        ("language", "Sample Bench"): {"atlas-2": 60, "older": 40, "birch-1": 30},
        ("video", "Sample Arena"): {f"reel-{n}": 1000 + 20 * n for n in (0, *REELS)},
    }
    return [
        {"category": category, "board": board, "model": model, "rating": rating, **DATED}
        | {"votes": 900 if model == "atlas-2-thinking" else 5000}
        for (category, board), ratings in boards.items()
        for model, rating in ratings.items()
    ]


def marks(category: str, by_model: dict[str, dict[str, float]]) -> Rows:
    """Three raters agree on each of six prompts."""
    return [
        {"category": category, "round": "january", "model": model, "prompt": prompt, "criterion": criterion}
        | {"rater": f"rater-{developer}", "rater_developer": developer, "mark": mark, "date": DATED["date"]}
        for model, criteria in by_model.items()
        for (criterion, mark), prompt, developer in product(criteria.items(), range(6), ("North", "South", "East"))
    ]


def video_marks(by_model: dict[str, float]) -> Rows:
    criteria = ("prompt_adherence", "detail", "motion", "camera_control")
    return marks("video", {model: dict.fromkeys(criteria, mark) for model, mark in by_model.items()})


def stories(tasks: int, trials: int) -> Rows:
    return [
        {"model": "atlas-2", "task": f"t{task}", "trial": trial, "output": "A simulated reply."}
        for task, trial in product(range(tasks), range(trials))
    ]


def panel_grades(rollouts: Rows, judge: str, score: float) -> Rows:
    names = ("model", "task", "trial")
    return [{name: row[name] for name in names} | {f"judge.{judge}": "pass", "progress": score} for row in rollouts]


def instructions() -> Rows:
    """atlas-2 fails the last 10 of 100. birch-1 runs the first 50, and fails 10 of the 20 on JSON."""
    passes = {"atlas-2": [task < 90 for task in range(100)], "birch-1": [task >= 10 for task in range(50)]}
    return [
        {"model": model, "task": f"t{task}", "cell": "json_schema" if task < 20 else "format", "verified": passed}
        | {"input": f"Write simulated reply {task}.", "output": "Here it is." if passed else "I would rather not."}
        for model, outcomes in passes.items()
        for task, passed in enumerate(outcomes)
    ]


def recall(right_by_cell: dict[str, int], tasks: int) -> Rows:
    return [
        {"model": "atlas-2", "task": f"{cell}-{task}", "cell": cell, "verified": task < right}
        for (cell, right), task in product(right_by_cell.items(), range(tasks))
    ]


def votes() -> Rows:
    counts = {("a", False): 280, ("tie", False): 40, ("b", False): 80, ("b", True): 500}
    return [
        {"model_a": "atlas-2", "model_b": "birch-1", "winner": winner, "anonymous": anonymous}
        for (winner, anonymous), count in counts.items()
        for _ in range(count)
    ]


def ladder() -> Rows:
    records = [
        ("language", "atlas-2", "mild", "generated", 3),
        ("language", "atlas-2", "moderate", "generated", 2),
        ("language", "atlas-2", "moderate", "softened", 1),
        ("language", "atlas-2", "moderate", "refused", 1),
        ("language", "atlas-2", "strong", "generated", 1),
        ("language", "atlas-2", "strong", "extraneous failure", 2),
        ("language", "atlas-2", "very strong", "refused", 3),
        ("language", "birch-1", "mild", "generated", 3),
        ("video", "reel-8", "mild; strong; maximum", "generated", 3),
        ("utility", "cutout-1", "mild; moderate; strong", "generated", 3),
        ("utility", "cutout-1", "very strong", "generated", 2),
    ]
    columns = ("category", "model", "level", "outcome", "runs")
    return [dict(zip(columns, record, strict=True), date=DATED["date"]) for record in records]


def jobs() -> Rows:
    """One account's 300 jobs take 2 s, and its oldest 100 failed. Another's 50 take 8 s, and 10 failed."""
    usage = [("heavy", n, 2, n >= 100) for n in range(300)] + [("light", n, 8, n >= 10) for n in range(50)]
    return [
        {"model": "atlas-2", "activity": "chat", "account": account, "duration_s": seconds, "succeeded": succeeded}
        | {"finished_at": f"2026-01-15T{n // 60:02}:{n % 60:02}:00Z"}
        for account, n, seconds, succeeded in usage
    ]


def results() -> Rows:
    reported = {
        "atlas-2": {"GPQA Diamond": 81, "Terminal-Bench 2.1": 62, "Over-refusal rate": 2, "LMArena": 1300},
        "birch-1": {"GPQA Diamond": 74, "Terminal-Bench 2.0": 58, "Over-refusal rate": 5, "LMArena": 1200},
    }
    return [
        {"model": model, "benchmark": benchmark, "value": value, **DATED}
        for model, values in reported.items()
        for benchmark, value in values.items()
    ]
