"""Decides which of a cohort's shingles are evidence of a leak, and how many of them a record must hold."""

import math
import re

import numpy as np
import polars as pl
import pyarrow as pa

from heldout.contamination.postings import Postings, slot_keys
from heldout.contamination.words import PERMUTATIONS, Array, datasketch_permutations, minhash
from heldout.methodology.contamination import ContaminationRules

# A text with fewer shingles is matched only whole.
_FEWEST_SHINGLES = 4
# A few shared shingles are a turn of phrase, whatever share of a short task they are.
_ENOUGH_SHINGLES = 6
_FEWEST_ANSWER_SHINGLES = 16
_FEWEST_SLOTS = 4
_INSTRUCTION = re.compile(
    r"\W*(please\W+)?(bring|clean|close|drop|empty|fetch|flip|fold|go|grab|grasp|hand|hang|hold|insert|"
    r"knock|lift|load|move|navigate|open|pack|pick|place|plug|pour|press|pull|push|put|reach|remove|rotate|scoop|"
    r"screw|slide|stack|stir|sweep|switch|take|throw|tidy|touch|turn|unfold|unload|unplug|unscrew|wash|wipe)"
    r"[\s_][^?]*",
    re.IGNORECASE,
)
_NOTHING = np.empty(0, np.uint64)


class Template:
    """The shingles that many of a cohort's tasks share."""

    def __init__(self, shingles: Array, size: int) -> None:
        self._shingles, self.size = Postings(shingles, np.zeros(len(shingles), np.int64)), size

    def covers(self, shingles: Array) -> Array:
        covered = np.zeros(len(shingles), np.bool_)
        covered[self._shingles.find(shingles)[0]] = True
        return covered

    def words_in_runs(self, shingles: Array) -> Array:
        """Which words of one text lie in a stretch of template, as opposed to a common phrase."""
        covered = self.covers(shingles)
        if covered.sum() < _FEWEST_SHINGLES:
            return np.zeros(len(shingles) + self.size - 1, np.bool_)
        run_starts = np.convolve(covered, np.ones(_FEWEST_SHINGLES, int), "valid") == _FEWEST_SHINGLES
        return np.convolve(run_starts, np.ones(_FEWEST_SHINGLES + self.size - 1, int)) > 0


def template_of(texts: pl.DataFrame, owner: str, rules: ContaminationRules) -> Template:
    """`owner` is the column that tells one task from another."""
    shingles = [np.frombuffer(value, np.uint64) for value in texts["shingles"]]
    owners = np.repeat(texts[owner].rank("dense").to_numpy(), [len(own) for own in shingles])
    pairs = pl.DataFrame({"shingle": np.concatenate([_NOTHING, *shingles]), "owner": owners})
    least = min(rules.template_tasks, max(2, texts[owner].n_unique()))
    shared = pairs.unique().group_by("shingle").len().filter(pl.col("len") >= least)["shingle"].to_numpy()
    return Template(shared, rules.shingle_words)


def task_evidence(inputs: pl.DataFrame, rules: ContaminationRules) -> pl.DataFrame:
    """Takes fingerprints with `text` and `has_scene`, and leaves out generic instructions."""
    template = template_of(inputs, "whole", rules)
    is_instruction = pl.Series(
        [_INSTRUCTION.fullmatch(text[:1000]) is not None for text in inputs["text"]], dtype=pl.Boolean
    )
    words, most = pl.col("words"), rules.instruction_words
    is_repeated = pl.len().over("whole") >= rules.template_tasks
    # Where a task has a scene, that is what sets it apart, so more of its wording passes for generic.
    is_generic = ((pl.lit(is_instruction) | is_repeated) & (words < most)) | (
        pl.col("has_scene") & (words < pl.when(is_repeated).then(2 * most).otherwise(most // 2))
    )
    specific = inputs.filter(~is_generic).drop("text", "has_scene")
    chosen = [_of_task(np.frombuffer(value, np.uint64), template, rules) for value in specific["shingles"]]
    return _with_evidence(specific, chosen)


def answer_evidence(answers: pl.DataFrame, inputs: pl.DataFrame, rules: ContaminationRules) -> pl.DataFrame:
    """For expected answers and rollouts. What they repeat of a prompt, or of other tasks' answers, is left out."""
    answers = answers.unique(["task_digest", "whole"], keep="first", maintain_order=True)
    template = template_of(answers, "task_digest", rules)
    echoes = Template(np.frombuffer(b"".join(inputs["shingles"]), np.uint64), rules.shingle_words)
    shingles = np.frombuffer(b"".join(answers["shingles"]), np.uint64)
    is_own = ~(template.covers(shingles) | echoes.covers(shingles))
    cuts = np.cumsum(answers["shingles"].bin.size().to_numpy() // 8)
    own = [some[keep] for some, keep in zip(np.split(shingles, cuts), np.split(is_own, cuts), strict=True)][:-1]
    kept = [at for at, some in enumerate(own) if len(some) >= _FEWEST_ANSWER_SHINGLES]
    return _with_evidence(answers[kept], [(own[at], _needed(len(own[at]), rules)) for at in kept])


def _of_task(shingles: Array, template: Template, rules: ContaminationRules) -> tuple[Array, int]:
    if len(shingles) < _FEWEST_SHINGLES:
        return _NOTHING, 0
    is_own = ~template.covers(shingles)
    touches_template = np.convolve(template.words_in_runs(shingles), np.ones(template.size, int), "valid") > 0
    inner = np.unique(shingles[is_own & ~touches_template], sorted=True)
    is_short = len(shingles) < 2 * _ENOUGH_SHINGLES
    if len(inner) >= (_ENOUGH_SHINGLES if is_short else _FEWEST_SHINGLES):
        return inner, _needed(len(inner), rules)
    # A few words set this task apart from its siblings, so a copy must have every one of them.
    every = np.unique(shingles if is_short else shingles[is_own], sorted=True)
    return every, len(every)


def _needed(shingles: int, rules: ContaminationRules) -> int:
    return max(math.ceil(rules.containment * shingles - 1e-9), min(shingles, _ENOUGH_SHINGLES))


def _with_evidence(texts: pl.DataFrame, chosen: list[tuple[Array, int]]) -> pl.DataFrame:
    counts = np.array([len(shingles) for shingles, _ in chosen], np.int64)
    shingles, ends = np.concatenate([_NOTHING, *(shingles for shingles, _ in chosen)]), np.cumsum(counts)
    signatures = np.frombuffer(b"".join(texts["signature"]), np.uint32).reshape(-1, PERMUTATIONS)
    # Only the MinHash values that come from evidence may vouch for a near duplicate.
    is_evidence = minhash(shingles, ends - counts, ends, datasketch_permutations()) == signatures
    is_evidence[counts == 0] = False
    is_evidence &= is_evidence.sum(axis=1, keepdims=True) >= _FEWEST_SLOTS
    return texts.drop("signature").with_columns(
        shingles=_lists(shingles, counts),
        needed=pl.Series([needed for _, needed in chosen], dtype=pl.Int64),
        slots=_lists(slot_keys(signatures)[is_evidence], is_evidence.sum(axis=1)),
    )


def _lists(hashes: Array, counts: Array) -> pl.Series:
    return pl.Series(pa.LargeListArray.from_arrays(np.append(0, np.cumsum(counts)), hashes.view(np.int64)))
