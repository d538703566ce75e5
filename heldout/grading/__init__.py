"""Pre-grades: verdicts from models and code, before any person looks."""
