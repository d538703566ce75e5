"""Scores frozen with what made them, and their replay."""
