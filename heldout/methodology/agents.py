"""The sections of a methodology that are about agent metrics, trajectory checks, comparisons and monitoring."""

from heldout.yaml_files import StrictModel


class AgentSections(StrictModel):
    pass
