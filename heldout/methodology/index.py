"""The sections of a methodology that are about the index and ratings."""

from heldout.yaml_files import StrictModel


class IndexSections(StrictModel):
    pass
