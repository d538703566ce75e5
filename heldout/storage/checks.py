"""Turns a table's declaration into a Great Expectations suite, and runs it."""

import math
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import polars as pl

from heldout.storage.schema import BASIS, BATCH, Column, Table

# The library keeps its context in a global, so validations take turns.
_one_at_a_time = threading.Lock()


@dataclass(frozen=True)
class CheckResult:
    table: str
    rows: int
    expectations: int
    failures: tuple[str, ...]
    """The expectations that failed, by name only: the values may be held-out text."""

    @property
    def passed(self) -> bool:
        return not self.failures


def check(table: Table, rows: pl.DataFrame | pl.LazyFrame) -> CheckResult:
    """Runs the suite on a few witnesses, which fail it exactly when the whole frame would.

    Each expectation costs the library some 15 ms however few the rows, so one that has passed in this
    process is not asked again about values that it has already accepted.
    """
    frame = rows.select(_constrained(table))
    frame = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
    sample = witnesses(table, frame)
    failures = []
    with _one_at_a_time:
        rules = _rules(table)
        if due := [rule for rule in rules if not rule.has_accepted(sample)]:
            failed = _failed_names(sample, due)
            failures = [rule.name for rule in due if rule.name in failed]
            for rule in due:
                if rule.name not in failed:
                    rule.accepted = rule.evidence(sample) | (rule.accepted or set())
    return CheckResult(table.name, frame.height, len(rules), tuple(failures))


def witnesses(table: Table, frame: pl.DataFrame) -> pl.DataFrame:
    """The rows that hold each column's first null, its extremes, its distinct values, and a repeated key."""
    places: list[int | None] = [0] if frame.height else []
    for column in (column for column in table.columns if column.name in frame.columns):
        values = frame[column.name]
        if column.required and values.has_nulls():
            places.append(values.is_null().arg_max())
        if column.values:
            places += values.arg_unique().head(len(column.values) + 2).to_list()
        if column.is_bounded:
            places += [values.arg_min(), values.arg_max()]
        if column.kind == "number":
            places += values.is_nan().arg_true().head(1).to_list()
    if key := _unique_columns(table):
        hashes = frame.select(key).hash_rows()
        if hashes.n_unique() < frame.height:
            places += hashes.is_duplicated().arg_true().to_list()
    # The range expectation skips NaN, so it is shown as a value that no range holds.
    out_of_range = [
        pl.col(column.name).fill_nan(math.inf if column.minimum is None else -math.inf)
        for column in table.columns
        if column.kind == "number" and column.is_bounded
    ]
    chosen = pl.Series(sorted({place for place in places if place is not None}), dtype=pl.Int64)
    return frame[chosen].with_columns(out_of_range)


@dataclass
class _Rule:
    """One expectation, and the evidence that it has accepted in this process."""

    name: str
    expectation: Any
    evidence: Callable[[pl.DataFrame], set[Any]]
    """All that decides the expectation's result on some rows."""
    column: Column | None = None
    """Set for a range, which also accepts whatever lies between values that it has accepted."""
    accepted: set[Any] | None = None

    def has_accepted(self, sample: pl.DataFrame) -> bool:
        if self.accepted is None:
            return False
        unseen = self.evidence(sample) - self.accepted
        if self.column is None or not self.accepted:
            return not unseen
        least = -math.inf if self.column.minimum is None else min(self.accepted)
        most = math.inf if self.column.maximum is None else max(self.accepted)
        return all(least <= value <= most for value in unseen)


def _unique_columns(table: Table) -> list[str]:
    scope = {"fact": [BATCH.name], "derived": [BASIS.name], "ledger": []}[table.kind]
    return [*table.key, *scope] if table.key else []


def _constrained(table: Table) -> list[str]:
    return [c.name for c in table.columns if c.required or c.values or c.is_bounded or c.name in table.key]


@cache
def _batch_definition() -> Any:
    # Imported here because it takes seconds, and commands that only read never need it.
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    import great_expectations as gx
    from great_expectations.data_context.types.base import ProgressBarsConfig

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    frames = context.data_sources.add_pandas("heldout").add_dataframe_asset("frames")
    return frames.add_batch_definition_whole_dataframe("whole")


def _failed_names(sample: pl.DataFrame, rules: list[_Rule]) -> set[str]:
    import great_expectations as gx

    suite = gx.ExpectationSuite(name="heldout", expectations=[rule.expectation for rule in rules])
    results = _batch_definition().get_batch({"dataframe": sample.to_pandas()}).validate(suite).results
    return {result.expectation_config.description for result in results if not result.success}


@cache
def _rules(table: Table) -> list[_Rule]:
    rules = [rule for column in table.columns for rule in _column_rules(replace(column, description=""))]
    if key := _unique_columns(table):
        name = f"({', '.join(key)}) is unique"
        unique = _expectations().ExpectCompoundColumnsToBeUnique(column_list=key, description=name)
        rules.append(_Rule(name, unique, partial(_has_repeats, key)))
    return rules


@cache
def _column_rules(column: Column) -> list[_Rule]:
    """Tables that declare a column alike share its rules, and so what those have accepted."""
    expect, name, rules = _expectations(), column.name, []

    def add(title: str, kind: Any, evidence: Any, ranged: Column | None = None, **arguments: object) -> None:
        expectation = kind(column=name, description=title, **arguments)
        rules.append(_Rule(title, expectation, partial(evidence, name), ranged))

    if column.required:
        add(f"{name} is never null", expect.ExpectColumnValuesToNotBeNull, _has_nulls)
    if column.values:
        add(f"{name} is a known value", expect.ExpectColumnValuesToBeInSet, _distinct, value_set=list(column.values))
    if column.is_bounded:
        bounds = {"min_value": column.minimum, "max_value": column.maximum}
        add(f"{name} is in range", expect.ExpectColumnValuesToBeBetween, _distinct, column, **bounds)
    return rules


def _expectations() -> Any:
    _batch_definition()
    from great_expectations import expectations

    return expectations


def _has_nulls(name: str, rows: pl.DataFrame) -> set[Any]:
    return {rows[name].has_nulls()}


def _distinct(name: str, rows: pl.DataFrame) -> set[Any]:
    return set(rows[name].drop_nulls())


def _has_repeats(key: list[str], rows: pl.DataFrame) -> set[Any]:
    return {rows.select(key).is_duplicated().any()}
