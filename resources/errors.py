class ResourceError(Exception):
    """A store, source or model cannot be used. The message names it and the cause, and is shown as it is."""


class TransientError(ResourceError):
    """A network or store fault that may pass, so that the work is worth retrying."""


class InputMissing(ResourceError):
    """An input file does not exist, or no longer does."""


class HostBlocked(ResourceError):
    """A host has refused us for asking too often. Nothing more may be sent to it.

    The message names no file, so that it is the same for every file on that host.
    """

    def __init__(self, host: str) -> None:
        super().__init__(host)
        self.host = host

    def __str__(self) -> str:
        return (
            f"{self.host} refuses our requests (HTTP 403), so no more are sent to it. "
            "It may have blocked this machine for asking too often: wait, then run again with fewer workers. "
            "If its files are not public, give signed URLs."
        )
