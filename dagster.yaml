# For `dagster dev` in a clone. `heldout dagster` writes the same settings into a project's own instance.
telemetry:
  enabled: false
concurrency:
  runs:
    max_concurrent_runs: 1
