class DatapipeError(Exception):
    """A fault that the user can mend. The message names the file or key and the cause, and is shown as it is."""
