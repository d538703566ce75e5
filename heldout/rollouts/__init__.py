"""Attempts at tasks: their identity, their import and the models that made them."""
