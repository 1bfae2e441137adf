"""Imports a user's step, and hashes just the code that it uses, so that an edit to one step reruns no other."""

import ast
import importlib
import importlib.util
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from datapipe_assets.commit.digest import digest

_loaded: dict[tuple[Path, str], tuple[str, ModuleType]] = {}


class UserCode:
    """The top-level statements that one name depends on, in its module and in the modules beside it."""

    def __init__(self, file: Path, name: str) -> None:
        self.files: set[Path] = set()
        self._statements: set[str] = set()
        self._seen: set[tuple[Path, str | None]] = set()
        self._root, self._package = file.parent, None
        while (self._root / "__init__.py").exists():
            self._root, self._package = self._root.parent, self._root.name
        self._follow(file, name)
        self.digest = digest(sorted(self._statements))

    def _follow(self, file: Path, name: str | None) -> None:
        """None stands for the whole module."""
        if (file, name) in self._seen:
            return
        self._seen.add((file, name))
        self.files.add(file)
        for statement in ast.parse(file.read_bytes(), file).body:
            if isinstance(statement, ast.Import | ast.ImportFrom):
                self._follow_import(file, statement, name)
            elif not _is_script_part(statement) and (name is None or name in _defines(statement)):
                self._statements.add(ast.unparse(statement))
                for node in ast.walk(statement):
                    if isinstance(node, ast.Name):
                        self._follow(file, node.id)
                    elif isinstance(node, ast.Import | ast.ImportFrom):
                        self._follow_import(file, node, None)

    def _follow_import(self, file: Path, statement: ast.Import | ast.ImportFrom, name: str | None) -> None:
        for alias in statement.names:
            if name not in (None, alias.asname or alias.name.partition(".")[0]) and alias.name != "*":
                continue
            if isinstance(statement, ast.Import):
                targets: list[tuple[str, str | None]] = [(alias.name, None)]
            else:
                module = statement.module or ""
                targets = [(module, name if alias.name == "*" else alias.name), (f"{module}.{alias.name}", None)]
            self._statements.add(repr(targets[0]))
            for module, member in targets:
                for found in self._files_of(file, module, getattr(statement, "level", 0)):
                    self._follow(found, member)

    def _files_of(self, importer: Path, module: str, level: int) -> Iterator[Path]:
        parts = [part for part in module.split(".") if part]
        # Beside an installed package lie all the other libraries, which are not the user's code.
        is_library = "site-packages" in self._root.parts and parts[:1] != [self._package]
        if level or not (is_library or parts[:1] == ["datapipe_assets"]):
            for folder in [importer.parents[level - 1]] if level else [self._root, importer.parent]:
                base = folder.joinpath(*parts)
                yield from filter(Path.is_file, [base.with_name(f"{base.name}.py"), base / "__init__.py"])


def load(use: str, folder: Path) -> tuple[object, Path]:
    """What `FILE.py:NAME` or `package.module:NAME` names, and its file. It is imported anew if its code has changed."""
    where, _, name = use.rpartition(":")
    is_file = where.endswith(".py")
    file = (folder / Path(where).expanduser()).absolute()
    search = str(file.parent if is_file else folder)
    if search not in sys.path:
        sys.path.append(search)
    if not is_file:
        importlib.invalidate_caches()
        if (spec := importlib.util.find_spec(where)) is None or not spec.origin:
            raise ModuleNotFoundError(f"No module named {where!r}")
        file = Path(spec.origin)
    code = UserCode(file, name)
    if _loaded.get((file, name), ("",))[0] != code.digest:
        _forget(code.files)
        _loaded[file, name] = code.digest, _import_file(file) if is_file else importlib.import_module(where)
    return getattr(_loaded[file, name][1], name), file


def _forget(files: set[Path]) -> None:
    """Python would keep a module that it has, and trusts bytecode for an edit within the same second."""
    names = {str(file) for file in files}
    for name, module in list(sys.modules.items()):
        if getattr(module, "__dict__", {}).get("__file__") in names and name != "__main__":
            del sys.modules[name]
    for file in files:
        bytecode = Path(importlib.util.cache_from_source(str(file)))
        if bytecode.exists() and bytecode.stat().st_mtime < file.stat().st_mtime:
            bytecode.unlink(missing_ok=True)


def _import_file(file: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"datapipe_step_{file.stem}_{digest(str(file))[:8]}", file)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _defines(statement: ast.stmt) -> set[str]:
    """The names that it binds or may change."""
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return {statement.name}
    parts = getattr(statement, "targets", None) or [
        statement.target if isinstance(statement, ast.AnnAssign) else statement
    ]
    nodes = [node for part in parts for node in ast.walk(part)]
    return {getattr(node, "asname", None) or getattr(node, "name", None) or getattr(node, "id", "") for node in nodes}


def _is_script_part(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and "__name__" in ast.unparse(statement.test)
