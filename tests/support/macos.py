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
    ("system/platforms/seatbelt.py", '"/usr/bin/sandbox-exec"', '"{folder}/bin/sandbox-exec"'),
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
        (package / name).write_text(text.replace(old, new.format(folder=folder)))
    compileall.compile_dir(package, quiet=1)

    for program, module in _PROGRAMS.items():
        script = folder / "bin" / program
        script.write_text(f"#!{folder}/bin/python\nfrom {module} import main\nmain()\n")
        script.chmod(0o755)
    _install_sandbox_exec(folder / "bin/sandbox-exec")
    return folder / "bin"


def _install_sandbox_exec(script):
    tests = str(Path(__file__).parents[1])
    script.write_text(
        f"#!{sys.executable} -IS\nimport sys\nsys.path.append({tests!r})\n"
        "from support.sandbox_exec import main\nmain()\n"
    )
    script.chmod(0o755)


def use_as_macos(world, installed_bin):
    """Put that install's programs on the world's PATH, unless it is a Mac already."""
    if world.is_macos:
        return
    world.is_macos = True
    for program in _PROGRAMS:
        (world.bin / program).unlink()
        world.provide(program, installed_bin / program)
