class ResourceError(Exception):
    """A store, source or model cannot be used. The message names it and the cause, and is shown as it is."""


class TransientError(ResourceError):
    """A network or store fault that may pass, so that the work is worth retrying."""


class InputMissing(ResourceError):
    """An input file does not exist, or no longer does."""


class HostBlocked(ResourceError):
    """A host has refused us for asking too often. Nothing more may be sent to it."""
