class ResourceError(Exception):
    """A store, source or model cannot be used. The message names it and the cause, and is shown as it is."""
