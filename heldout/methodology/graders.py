"""The graders that a methodology may list."""

import re
from typing import Annotated, Literal

from pydantic import Field, field_validator

from heldout.hashing import digest_of
from heldout.yaml_files import StrictModel


class BaseGraderRules(StrictModel):
    name: str = Field(pattern=r"^[A-Za-z0-9][\w.-]*$", max_length=64)
    cohorts: tuple[str, ...] | None = None
    """The cohorts it grades; all of them if left out."""

    def applies_to(self, cohort: str) -> bool:
        return self.cohorts is None or cohort in self.cohorts

    @property
    def digest(self) -> str:
        """Stands for what decides a grade, so that a new methodology grades only with changed graders."""
        deciding = self.model_dump(mode="json", exclude={"name", "cohorts", "trusted"}, exclude_defaults=True)
        return digest_of(deciding)[:20]


class CodeGraderRules(BaseGraderRules):
    trusted: bool = False
    """Its outcomes count as verified and need no audit."""


class MatchRules(CodeGraderRules):
    kind: Literal["exact_match", "normalised_match", "contains"]
    separator: str | None = Field(default=None, min_length=1)
    """Splits `expected` into alternatives. A JSON list of strings needs none."""


class NumericMatchRules(CodeGraderRules):
    kind: Literal["numeric_match"]
    tolerance: float = Field(default=0, ge=0)
    relative_tolerance: float = Field(default=1e-9, ge=0)


class RegexRules(CodeGraderRules):
    kind: Literal["regex"]
    pattern: str | None = None
    """Searched for in the output. If left out, each task's `expected` is the pattern."""

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        import polars as pl

        try:
            pl.Series([""]).str.contains(pattern or "")
        except pl.exceptions.ComputeError as error:
            raise ValueError(re.sub(r"\s+", " ", str(error).split("This error occurred")[0])) from error
        return pattern


GraderRules = Annotated[MatchRules | NumericMatchRules | RegexRules, Field(discriminator="kind")]
