"""The settings of Celery workers. dagster-celery imports this module by name, so its folder goes on PYTHONPATH."""

import os

_THIRTY_DAYS = 30 * 24 * 3600

broker_url = result_backend = os.environ["DATAPIPE_REDIS_URL"]

# Redis delivers a message again if it is not acknowledged in time. So a worker takes a run only when it has a free
# process, and acknowledges it at once. If the worker then dies, Dagster retries the run.
task_acks_late = False
worker_prefetch_multiplier = 1
worker_disable_prefetch = True
broker_transport_options = {"visibility_timeout": _THIRTY_DAYS}

# A run whose state has expired is taken for lost.
result_expires = _THIRTY_DAYS
