"""`heldout.yaml`: where things are. Nothing here can change a score."""

from typing import Literal

from heldout.endpoint_settings import EndpointSettings


class Settings(EndpointSettings):
    store: str = ".heldout"
    media: Literal["copy", "link"] = "copy"
    schedule: str = "0 2 * * *"
