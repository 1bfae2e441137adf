from contextlib import suppress

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, field_validator

from datapipe_assets.recipe.section import Section


class Snapshots(Section):
    """The sensor for new Common Crawl snapshots."""

    since: str | None = Field(None, pattern=r"^CC-MAIN-\d{4}-\d\d$")
    """The first snapshot to take, such as `CC-MAIN-2026-21`. Until this is set, the sensor does nothing."""
    max_files: PositiveInt | None = None
    """Read only the first files of each."""
    list_url: str = "https://index.commoncrawl.org/collinfo.json"
    """Where the snapshots are listed."""


class Automation(Section):
    """What the daemon does under `datapipe ui` and on a cluster."""

    landing_path: str | None = None
    """The folder or `s3://` prefix to watch; by default `landing` in the home. Each entry in it is a crawl."""
    settle_seconds: NonNegativeFloat = 20
    """A file that was written to more recently than this may be half uploaded, and waits."""
    snapshots: Snapshots = Snapshots()
    backfill_cron: str = "0 3 * * *"
    """When missing, failed and outdated partitions are made, in UTC. Reload the code location after a change."""
    max_queued_runs: PositiveInt = 128
    """The most runs that wait or run at once. `dagster.yaml` bounds how many of them run."""
    max_documents_in_one_run: NonNegativeInt = 50_000
    """Up to this many records, one run does all that follows extraction. Above it, each partition gets a run."""
    webhook_variable: str = "DATAPIPE_WEBHOOK_URL"
    """The environment variable with the address to which failures are posted, since that address is a secret."""

    @field_validator("backfill_cron")
    @classmethod
    def _is_a_schedule(cls, cron: str) -> str:
        from croniter import CroniterError, croniter

        with suppress(CroniterError):
            if len(croniter.expand(cron)[0]) == 5 and croniter(cron).get_next():
                return cron
        raise ValueError(f'"{cron}" is no schedule. Give minute, hour, day, month and weekday, as in "0 3 * * *"')
