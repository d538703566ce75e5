"""Proves that training releases hold nothing of a cohort."""
