"""One module for each tool whose logs `heldout add` reads.

A module has `recognises(path: Path) -> bool`, which is quick and never raises, and
`read(path: Path, scratch: Path) -> UserTable`, which gives the columns of a rollout table.
Media that it has to make goes in `scratch`.
"""
