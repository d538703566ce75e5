"""Dagster wiring: definitions, jobs, schedules and sensors."""
