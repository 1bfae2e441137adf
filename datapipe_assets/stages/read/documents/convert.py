"""Runs the converters in the child process, where a hang or a crash costs one document."""

from datapipe_assets.stages.extract.fates import MAX_PARSER_MEMORY, TIMED_OUT, Refused
from datapipe_assets.stages.extract.isolation import isolated
from datapipe_assets.stages.read.documents.markup import Converted, Unreadable
from datapipe_assets.stages.read.record import Document, Unread

_LEAST_CPU_SECONDS, _CPU_SECONDS_PER_MB, _MOST_CPU_SECONDS = 20, 20, 600


def converted_apart(document: Document) -> Converted | Unread:
    seconds = min(_LEAST_CPU_SECONDS + _CPU_SECONDS_PER_MB * (len(document.content) >> 20), _MOST_CPU_SECONDS)
    [result] = isolated(convert, [(document,)], seconds)
    if not isinstance(result, Refused):
        return result
    if result.fate == TIMED_OUT:
        return Unread(result.fate, f"its parser was stopped after {seconds} s of CPU")
    return Unread(result.fate, f"its parser crashed, or needed over {MAX_PARSER_MEMORY >> 30} GB")


def convert(document: Document) -> Converted | Unread:
    """Imports only the library that this format needs."""
    try:
        match document.format:
            case "pdf":
                from datapipe_assets.stages.read.documents.pdf.convert import convert_pdf

                return convert_pdf(document.content)
            case "epub":
                from datapipe_assets.stages.read.documents.epub import convert_epub

                return convert_epub(document.content)
            case "docx":
                from datapipe_assets.stages.read.documents.docx import convert_docx

                return convert_docx(document.content)
            case "notebook":
                from datapipe_assets.stages.read.documents.notebook import convert_notebook

                return convert_notebook(document.content)
            case "wikitext":
                from datapipe_assets.stages.read.wiki.blocks import convert_wikitext

                return convert_wikitext(document.content.decode(), document.namespaces)
    except Unreadable as unreadable:
        return unreadable.reason
