"""Python imports a module of this name as it starts. This one loads the probe, and then the one that it hides."""

import os
import sys
from importlib.machinery import PathFinder

import woodlot_probe  # noqa: F401 (importing it starts it)

_other_folders = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
_hidden = PathFinder.find_spec("sitecustomize", _other_folders)
if _hidden and _hidden.loader:
    from importlib.util import module_from_spec

    _hidden.loader.exec_module(module_from_spec(_hidden))
