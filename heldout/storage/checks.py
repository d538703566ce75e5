"""Turns a table's declaration into a Great Expectations suite, and runs it."""

import math
import os
import threading
from dataclasses import dataclass
from functools import cache
from typing import Any

import polars as pl

from heldout.storage.schema import BASIS, BATCH, Table

# The library keeps its context in a global, so validations take turns.
_one_at_a_time = threading.Lock()


@dataclass(frozen=True)
class CheckResult:
    table: str
    rows: int
    expectations: int
    failures: tuple[str, ...]
    """Names of expectations and columns only: the values may be held-out text."""

    @property
    def passed(self) -> bool:
        return not self.failures


def check(table: Table, rows: pl.DataFrame | pl.LazyFrame) -> CheckResult:
    frame = rows.lazy().select(_constrained(table)).collect()
    sample = witnesses(table, frame).to_pandas()
    with _one_at_a_time:
        outcome = _batch_definition().get_batch({"dataframe": sample}).validate(_suite(table))
    failures = tuple(_describe(result.expectation_config) for result in outcome.results if not result.success)
    return CheckResult(table.name, frame.height, len(outcome.results), failures)


def witnesses(table: Table, frame: pl.DataFrame) -> pl.DataFrame:
    """A few rows that fail the suite exactly when the whole frame does.

    They hold each column's first null, its extremes and each of its distinct values, and a repeated key.
    Pandas then validates tens of rows where there may be millions.
    """
    picks = [pl.int_range(min(frame.height, 1))]
    for column in table.columns:
        values = pl.col(column.name)
        if column.required:
            picks.append(values.is_null().arg_true().head(1))
        if column.values:
            picks.append(values.arg_unique().head(len(column.values) + 2))
        if column.is_bounded:
            picks += [values.arg_min(), values.arg_max()]
        if column.kind == "number" and (column.required or column.is_bounded):
            picks.append(values.is_nan().arg_true().head(1))
    if key := _unique_columns(table):
        hashes = frame.select(key).hash_rows()
        if hashes.n_unique() < frame.height:
            picks.append(pl.lit(hashes).is_duplicated().arg_true())
    places = frame.select(pl.concat([pick.cast(pl.Int64) for pick in picks]).drop_nulls().unique())
    # The range expectation skips NaN, so it is shown as a value that no range holds.
    out_of_range = [
        pl.col(column.name).fill_nan(math.inf if column.minimum is None else -math.inf)
        for column in table.columns
        if column.kind == "number" and column.is_bounded
    ]
    return frame[places.to_series()].with_columns(out_of_range)


def _unique_columns(table: Table) -> list[str]:
    scope = {"fact": [BATCH.name], "derived": [BASIS.name], "ledger": []}[table.kind]
    return [*table.key, *scope] if table.key else []


def _constrained(table: Table) -> list[str]:
    return [c.name for c in table.columns if c.required or c.values or c.is_bounded or c.name in table.key]


def _describe(configuration: Any) -> str:
    subject = configuration.kwargs.get("column") or ", ".join(configuration.kwargs.get("column_list", []))
    return f"{configuration.type}({subject})"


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


@cache
def _suite(table: Table) -> Any:
    import great_expectations as gx
    from great_expectations import expectations as expect

    rules: list[Any] = []
    for column in table.columns:
        if column.required:
            rules.append(expect.ExpectColumnValuesToNotBeNull(column=column.name))
        if column.values:
            rules.append(expect.ExpectColumnValuesToBeInSet(column=column.name, value_set=list(column.values)))
        if column.is_bounded:
            rules.append(
                expect.ExpectColumnValuesToBeBetween(
                    column=column.name, min_value=column.minimum, max_value=column.maximum
                )
            )
    if key := _unique_columns(table):
        rules.append(expect.ExpectCompoundColumnsToBeUnique(column_list=key))
    return gx.ExpectationSuite(name=table.name, expectations=rules)
