"""The part of `heldout.yaml` that says where judges are served."""

from heldout.yaml_files import StrictModel


class EndpointSettings(StrictModel):
    pass
