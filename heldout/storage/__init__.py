"""Versioned Delta tables: declarations, checked writes and pinned reads."""
