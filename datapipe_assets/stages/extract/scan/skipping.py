"""Finds the end of comments, scripts and the like, by the rules of HTML's tokenizer."""

import numpy as np

from datapipe_assets.stages.extract.cursor import BANG, DASH, GT, LT, SLASH, find_byte, read_name
from datapipe_assets.text.kernels import peek, small_helper

_LONGEST_NAME = len("textarea")


@small_helper
def skip_comment(html: np.ndarray, at: int) -> int:
    """The position after the comment, doctype or processing instruction that opens at `at`."""
    end = find_byte(html, GT, at, len(html))
    if _opens_comment(html, at):
        while end < len(html) and not _ends_in_dashes(html, end - (peek(html, end - 1) == BANG)):
            end = find_byte(html, GT, end + 1, len(html))
    return end + 1


@small_helper
def skip_raw_text(html: np.ndarray, at: int, name: int, is_script: bool) -> int:
    """Where the end tag stands. Between `<!--` and `-->`, a script may write out a whole other script."""
    comment_read_to, in_inner_script = 0, False
    at = find_byte(html, LT, at, len(html))
    while at < len(html):
        closing = peek(html, at + 1) == SLASH
        if is_script and _opens_comment(html, at):
            comment_read_to = comment_read_to or at
        elif _names(html, at + 1 + closing, name):
            while comment_read_to and comment_read_to < at:
                comment_read_to += 1
                if peek(html, comment_read_to) == GT and _ends_in_dashes(html, comment_read_to):
                    comment_read_to, in_inner_script = 0, False
            if closing and not in_inner_script:
                break
            in_inner_script = comment_read_to > 0 and not closing
        at = find_byte(html, LT, at + 1, len(html))
    return at


@small_helper
def _names(html: np.ndarray, at: int, name: int) -> bool:
    return read_name(html[: at + _LONGEST_NAME + 1], at)[0] == name


@small_helper
def _opens_comment(html: np.ndarray, at: int) -> bool:
    return peek(html, at + 1) == BANG and _ends_in_dashes(html, at + 4)


@small_helper
def _ends_in_dashes(html: np.ndarray, end: int) -> bool:
    return peek(html, end - 1) == DASH and peek(html, end - 2) == DASH
