"""Running woodlot's macOS code on Linux, from an install of its own in which the system's name is replaced."""

import compileall
import shutil
import sys
import sysconfig
import venv
from pathlib import Path

import woodlot

_PROGRAMS = {"woodlot": "woodlot.cli.main", "worktree-state": "woodlot.cli.worktree_state"}
# A file of the package, a text in it, and what takes that text's place.
_REPLACEMENTS = [
    ("system/platforms/current.py", "= sys.platform\n", '= "darwin"\n'),
]


def install_as_macos(folder):
    """Make a virtual environment in `folder` whose woodlot takes this machine for a Mac. Return its bin folder."""
    venv.create(folder, symlinks=True)
    site_packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    (site_packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    shutil.copy(Path(__file__).with_name("psutil_faults.py"), site_packages)
    (site_packages / "faults.pth").write_text("import psutil_faults; psutil_faults.inject()")

    package = site_packages / "woodlot"
    shutil.copytree(Path(woodlot.__file__).parent, package)
    for name, old, new in _REPLACEMENTS:
        text = (package / name).read_text()
        assert text.count(old) == 1, f"{name} no longer has {old!r}"
        (package / name).write_text(text.replace(old, new))
    compileall.compile_dir(package, quiet=1)

    for program, module in _PROGRAMS.items():
        script = folder / "bin" / program
        script.write_text(f"#!{folder}/bin/python\nfrom {module} import main\nmain()\n")
        script.chmod(0o755)
    return folder / "bin"


def use_as_macos(world, installed_bin):
    """Put that install's programs on the world's PATH, unless this is a real Mac."""
    if sys.platform == "darwin":
        return
    for program in _PROGRAMS:
        (world.bin / program).unlink()
        world.provide(program, installed_bin / program)
