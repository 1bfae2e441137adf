from identify.identify import tags_from_filename

# The more specific language comes first, since a header file is tagged both C and C++.
_LANGUAGES = """python cython pyi java kotlin scala groovy clojure c c++ c# f# objective-c swift go rust zig nim d
tsx ts jsx javascript vue svelte php ruby perl lua r julia haskell ocaml erlang elixir dart fortran asm cuda sql shell
powershell batch cmake makefile dockerfile html css scss sass less proto graphql solidity verilog vhdl terraform nix"""
_NAMES = {"pyi": "python", "ts": "typescript", "tsx": "typescript", "jsx": "javascript"}


def programming_language_of(file: str) -> str | None:
    tags = tags_from_filename(file) or tags_from_filename(file.lower())
    return next((_NAMES.get(language, language) for language in _LANGUAGES.split() if language in tags), None)
