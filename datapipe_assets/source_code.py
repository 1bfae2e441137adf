"""Hashes of the package's own code, so that nothing cached outlives the code that made it."""

import re
from functools import cache
from hashlib import sha256
from pathlib import Path

PACKAGE = Path(__file__).parent

_MENTION = re.compile(r"\bdatapipe_assets\.([\w.]+)(?: import (\([^)]*\)|.*))?")
_DATA_FILE = re.compile(r"[\w-]+\.(?:html|md|txt|json|toml|tsv|csv|npz)\b")
_DOCSTRING = re.compile(r'(?<![(\[,=])\n+ *"""(?s:.*?)"""')
_COMMENT = re.compile(r"(?m)^ *(?:#.*)?\n")
# Neither the framework nor the way in which bytes are fetched bears on a result. Other stages count by their output.
_BEARS_ON_RESULTS = re.compile(
    r"(stages|text|loader|report|assets/support)/|recipe/(?!recipe\.|loading\.)|resources/(\w+_model|weights)\.py"
)


@cache
def code_digest(file: Path) -> str:
    """Of one of the package's modules and all that it imports, near or far. Comments and docstrings do not count."""
    reached, waiting = {file}, [file]
    while waiting:
        new = _read(waiting.pop())[1] - reached
        reached |= new
        waiting += new
    return sha256("".join(sorted(_read(each)[0] for each in reached)).encode()).hexdigest()


@cache
def _read(file: Path) -> tuple[str, set[Path]]:
    """The file's own hash, and the files that it imports or names."""
    if file.suffix != ".py":
        return sha256(file.read_bytes()).hexdigest(), set()
    code = _COMMENT.sub("", _DOCSTRING.sub("", "\n" + file.read_text(encoding="utf-8")))
    modules = []
    for dotted, names in _MENTION.findall(code):
        path = dotted.replace(".", "/")
        modules += [f"{path}.py", f"{path}/__init__.py", *(f"{path}/{name}.py" for name in re.findall(r"\w+", names))]
    named = {PACKAGE / module for module in modules if _BEARS_ON_RESULTS.match(module)}
    if file.parent.name != "recipe":  # The models that a recipe names count by their own checksums.
        folders = file.parent, PACKAGE / "resources/embedded"
        named |= {folder / name for name in _DATA_FILE.findall(code) for folder in folders}
    return sha256(code.encode()).hexdigest(), named & _files()


@cache
def _files() -> set[Path]:
    folders = [PACKAGE / name for name in ("stages", "text", "loader", "report", "assets", "recipe", "resources")]
    return {path for folder in folders for path in folder.rglob("*.*") if path.suffix not in (".pyc", ".nbc", ".nbi")}
