"""Heldout turns evaluation rollouts into audited, corrected, replayable scores."""
