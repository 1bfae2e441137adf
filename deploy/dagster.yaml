# The Dagster instance of a cluster. Copy it to DAGSTER_HOME on every machine. See docs/operations.md.
telemetry:
  enabled: false

nux:
  enabled: false

storage:
  postgres:
    postgres_url:
      env: DATAPIPE_POSTGRES_URL

run_launcher:
  module: dagster_celery.launcher
  class: CeleryRunLauncher
  config:
    broker:
      env: DATAPIPE_REDIS_URL
    backend:
      env: DATAPIPE_REDIS_URL
    default_queue: dagster
    config_source:
      # As in dagster_celery_config.py: every client of the broker must agree.
      broker_transport_options:
        visibility_timeout: 2592000

run_queue:
  # Set this to the number of worker processes, so that no run waits in Redis for long.
  max_concurrent_runs: 2
  dequeue_interval_seconds: 1

run_retries:
  enabled: true
  max_retries: 3

run_monitoring:
  enabled: true
  poll_interval_seconds: 20
  start_timeout_seconds: 600
  max_resume_run_attempts: 0

retention:
  sensor:
    purge_after_days:
      skipped: 1
