telemetry:
  enabled: false

concurrency:
  runs:
    max_concurrent_runs: 4

# Runs that fail a gate or meet a bad input file are marked so that they are not retried.
run_retries:
  enabled: true
  max_retries: 0

run_monitoring:
  enabled: true

retention:
  sensor:
    purge_after_days:
      skipped: 1
