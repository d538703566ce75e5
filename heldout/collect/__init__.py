"""Runs a user's own agent on a cohort, and stores what it did."""


class HarnessError(Exception):
    """Raise it from an agent's function when the fault is not the agent's, as when a test server is down."""
