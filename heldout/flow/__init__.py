"""The steps that the assets run, as plain functions."""
