"""People grade rollouts one at a time, and appeal labels."""
