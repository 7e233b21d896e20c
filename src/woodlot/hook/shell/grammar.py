"""Loading tree-sitter's grammar for bash, in the time that a hook has."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tree_sitter import Parser

# What its packages import for type hints and syntax highlighting. The real ones would double the hook's time.
_UNUSED: dict[str, dict[str, object]] = {
    "typing": {"Protocol": object},
    "importlib.resources": {"files": None},
}


def bash_parser() -> "Parser":
    absent = [name for name in _UNUSED if name not in sys.modules]
    for name in absent:
        sys.modules[name] = stand_in = type(sys)(name)
        vars(stand_in).update(_UNUSED[name])
    try:
        return _load()
    except ImportError:
        pass  # a later version needs more of them
    finally:
        for name in absent:
            del sys.modules[name]
    return _load()


def _load() -> "Parser":
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))
