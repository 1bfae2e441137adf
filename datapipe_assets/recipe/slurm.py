from pydantic import PositiveInt

from datapipe_assets.recipe.section import Section


class Slurm(Section):
    """The jobs that `datapipe run --slurm` submits. Each makes one partition, on one core."""

    enabled: bool = False
    """Use Slurm without being told to on the command line."""
    partition: str | None = None
    account: str | None = None
    minutes: PositiveInt = 720
    """A job's time limit. One that runs out is submitted again, and goes on from its checkpoints."""
    memory: str = "4G"
    """For each job. The stages that see a whole crawl or the dataset get `central_memory`."""
    central_memory: str = "8G"
    max_running: PositiveInt = 256
    """The most jobs of an array that run at once."""
    setup: tuple[str, ...] = ()
    """Shell lines to run first, such as `module load cuda`."""
    options: dict[str, str | int | bool] = {}
    """Further options of `sbatch`, as in `{ qos = "low", gres = "gpu:1" }`."""
