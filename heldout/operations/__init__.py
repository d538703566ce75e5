"""Running Heldout for a team: a development stack, diagnosis and upkeep."""
