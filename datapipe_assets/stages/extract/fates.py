"""What can become of a page here, and the limits behind the refusals."""

NO_TEXT = "no_text"
TOO_LARGE = "page_too_large"
TOO_DEEP = "page_too_deep"
CRASHED = "parser_crashed"
TIMED_OUT = "parser_timeout"

MAX_BYTES = 16 << 20
MAX_ELEMENTS = 300_000
MAX_DEPTH = 2_048
# CPU time rather than the clock, so that a busy machine changes no page's fate.
MAX_CPU_SECONDS = 10.0
MAX_PARSER_MEMORY = 1 << 30


class Refused(Exception):
    """Stands in for the result of a page that cannot be read."""

    @property
    def fate(self) -> str:
        return self.args[0]
