"""The versioned file that holds everything that can move a score."""
