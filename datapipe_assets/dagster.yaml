telemetry:
  enabled: false

nux:
  enabled: false

# Stages report through events. Capturing their output as well would start four more processes for each run.
compute_logs:
  module: dagster.core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

run_queue:
  max_concurrent_runs: 4
  dequeue_interval_seconds: 1

# For runs launched by hand, unless they fail a gate. The `advance` sensor launches its own again.
run_retries:
  enabled: true
  max_retries: 3

run_monitoring:
  enabled: true

retention:
  sensor:
    purge_after_days:
      skipped: 1
