"""The sections of a methodology that are about rubrics and model judges."""

from heldout.yaml_files import StrictModel


class JudgeSections(StrictModel):
    pass
