"""Homebrew keeps Python in Cellar/python@3.x/VERSION, behind a link in opt/. An upgrade deletes the old version."""

import json
import shutil
import site
import sys
import sysconfig
from pathlib import Path

from support.hook import HookSession

FORMULA = f"python@3.{sys.version_info.minor}"


def brew_install(brew, version):
    """Install a version of Python, make it the linked one, and delete any other."""
    shutil.rmtree(brew, ignore_errors=True)
    keg = brew / "Cellar" / FORMULA / version
    (keg / "bin").mkdir(parents=True)
    shutil.copy(Path(sys.executable).resolve(), keg / "bin/python3")
    (keg / "lib").symlink_to(Path(sys.base_prefix, "lib"))
    (brew / "opt").mkdir()
    (brew / "opt" / FORMULA).symlink_to(f"../Cellar/{FORMULA}/{version}")


def install_woodlot(world, python):
    """Make a virtual environment that has woodlot, with its links as `python -m venv` makes them. Return it."""
    venv = world.root / "venv"
    packages = Path(sysconfig.get_path("purelib", "venv", vars={"base": venv}))
    packages.mkdir(parents=True)
    (packages / "woodlot.pth").write_text(f"import site; site.addsitedir({site.getsitepackages()[0]!r})")
    (venv / "pyvenv.cfg").write_text(f"home = {python.parent}\n")
    (venv / "bin").mkdir()
    (venv / "bin/python3").symlink_to(python)
    (venv / "bin/python").symlink_to("python3")
    return venv


def test_the_hook_outlives_an_upgrade_of_python_and_a_reinstall_of_woodlot(project, world):
    brew = world.root / "homebrew"
    brew_install(brew, "1")
    venv = install_woodlot(world, brew / "opt" / FORMULA / "bin/python3")
    world.run(venv / "bin/python", "-m", "woodlot", "new", "login", cwd=project.root)

    brew_install(brew, "2")
    shutil.rmtree(venv)
    assert "fleet folder" in HookSession(project).write(world.fleet / "registry.json")


def test_doctor_finds_a_link_to_a_deleted_python_and_any_command_mends_it(project, world):
    project.new("login").woodlot("abandon")
    link = world.fleet / "hook/python"
    link.unlink()
    link.symlink_to(world.root / "Cellar/deleted/bin/python3")

    [finding] = json.loads(world.run("woodlot", "doctor", "--json", code=1).stdout)["findings"]
    assert "hook/python" in finding["problem"] and finding["mendable"]
    world.run("woodlot", "list")
    assert project.json("doctor")["findings"] == []
