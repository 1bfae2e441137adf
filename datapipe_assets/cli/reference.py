"""Writes the page that lists every command, from their parsers."""

import argparse
import os
from importlib import import_module

from datapipe_assets.cli.main import COMMANDS

_HEAD = """# Commands

Progress and logs go to standard error. A failure is a non-zero exit with one message.
A command that keeps state takes `--home DIR`, else `DATAPIPE_HOME`, else `./datapipe-home`.
A default stands in brackets. `make docs` writes this page from the commands' own help.
"""


def reference_page() -> str:
    os.environ["COLUMNS"] = "116"
    sections = [_HEAD]
    for name, summary in COMMANDS.items():
        parser = argparse.ArgumentParser(f"datapipe {name}", usage=argparse.SUPPRESS, add_help=False)
        import_module(f"datapipe_assets.cli.{name}").add_arguments(parser)
        options = "\n".join(line[2:] for line in parser.format_help().splitlines() if line.startswith("  "))
        sections.append(f"## `datapipe {name}`\n\n{summary[0].upper()}{summary[1:]}.\n\n```text\n{options}\n```\n")
    return "\n".join(sections)


if __name__ == "__main__":
    print(reference_page(), end="")
