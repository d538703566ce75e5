# For `dagster dev` in a clone. `heldout dagster` writes the same settings into a project's own instance.
telemetry:
  enabled: false
concurrency:
  runs:
    tag_concurrency_limits:
      - {key: heldout/automatic, limit: 1}
