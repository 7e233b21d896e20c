"""Installing a release from this repository's own history."""

import subprocess
import sysconfig
import venv

import pytest

from support.world import CHECKOUT

FIRST_RELEASE = "05f2ce4"
LAST_RELEASE = "3e99e1d"
_PROGRAMS = {"woodlot": "woodlot.cli.main", "worktree-state": "woodlot.cli.worktree_state"}


def install_release(commit, folder):
    """Install a commit in an environment that borrows this one's libraries. Return the folder of its programs."""
    archive = subprocess.run(["git", "-C", CHECKOUT, "archive", commit, "src"], capture_output=True)
    if archive.returncode != 0:
        pytest.skip(f"this checkout lacks {commit}; `git fetch --unshallow` brings it")
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    venv.create(folder, symlinks=True)
    replace_source(folder / "bin", folder / "src")
    for program, module in _PROGRAMS.items():
        script = folder / "bin" / program
        script.write_text(f"#!{folder}/bin/python\nfrom {module} import main\nmain()\n")
        script.chmod(0o755)
    return folder / "bin"


def switch_to(world, programs):
    """Put the woodlot in the folder `programs` on a world's PATH."""
    for program in _PROGRAMS:
        (world.bin / program).unlink()
        world.provide(program, programs / program)


def replace_source(programs, source):
    """Make an install run other source code with the same programs and the same Python, as an upgrade does."""
    [packages] = programs.parent.glob("lib/*/site-packages")
    (packages / "release.pth").write_text(f"{source}\n{sysconfig.get_path('purelib')}\n")
