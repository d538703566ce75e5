"""The sections of a methodology that are about the contamination check."""

from heldout.yaml_files import StrictModel


class ContaminationSections(StrictModel):
    pass
