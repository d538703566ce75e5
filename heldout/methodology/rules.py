"""What a methodology file may say. A default here never changes, since published files rely on it."""

from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from heldout.hashing import digest_of
from heldout.methodology.agents import AgentSections
from heldout.methodology.contamination import ContaminationSections
from heldout.methodology.graders import GraderRules
from heldout.methodology.index import IndexSections
from heldout.methodology.judges import JudgeSections
from heldout.outcomes import OUTCOMES, ROBOT_SUCCESSES, SUCCESS
from heldout.yaml_files import StrictModel

Share = Annotated[float, Field(ge=0, le=1)]


class SuccessRules(StrictModel):
    criterion: str = Field(default="success", min_length=1)
    definition: str = "The rollout did what the task asked."
    carry_over: tuple[str, ...] = ()
    outcomes: tuple[str, ...] = Field(default=(SUCCESS, *ROBOT_SUCCESSES), min_length=1)

    @field_validator("outcomes")
    @classmethod
    def _are_known(cls, outcomes: tuple[str, ...]) -> tuple[str, ...]:
        if strays := sorted(set(outcomes) - set(OUTCOMES)):
            raise ValueError(f"{', '.join(strays)} is not an outcome; choose from {', '.join(OUTCOMES)}")
        return outcomes

    @property
    def accepted_criteria(self) -> list[str]:
        return [self.criterion, *self.carry_over]


class AuditRules(StrictModel):
    size: int = Field(default=50, ge=1)
    min_per_stratum: int = Field(default=5, ge=1)
    contested_below: Share = 0.6
    contested_in_full: int = Field(default=50, ge=1)
    second_share: Share = 0.1


class ScoringRules(StrictModel):
    population: Literal["tasks_like_these", "these_tasks_only"] = "tasks_like_these"
    errors: Literal["exclude", "failure"] = "exclude"
    cell_pseudo_labels: float = Field(default=2, ge=0)
    thin_rollouts: int = Field(default=20, ge=0)
    thin_width: Share = 0.4


class GateRules(StrictModel):
    min_agreement: Share = 0.7
    min_human_agreement: Share = 0.7
    min_human_pairs: int = Field(default=10, ge=1)
    min_task_coverage: Share = 0.9
    max_error_share: Share = 0.1


class Rules(ContaminationSections, JudgeSections, AgentSections, IndexSections):
    success: SuccessRules = SuccessRules()
    graders: tuple[GraderRules, ...] = ()
    audit: AuditRules = AuditRules()
    scoring: ScoringRules = ScoringRules()
    gates: GateRules = GateRules()

    @model_validator(mode="after")
    def _grader_names_differ(self) -> Self:
        names = [grader.name for grader in self.graders]
        if len(set(names)) < len(names):
            raise ValueError("two graders have the same name; give each its own")
        return self

    @cached_property
    def resolved(self) -> str:
        """The rules as JSON, with every default filled in."""
        return self.model_dump_json()

    @cached_property
    def digest(self) -> str:
        return digest_of(self.model_dump(mode="json"))
