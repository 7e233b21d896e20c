"""The markers that say what a test needs, and skipping a test whose program is missing.

Most markers are derived from a test's fixtures, and the rest are written on the test. The helpers that start a client,
a browser or a server call `require_marker`, so a test that lacks its marker fails. A test skips by itself if it runs
or provides a missing program. `needs` names one that only woodlot or a script would start.
"""

import os
import shutil
import sys

import pytest

_MARKER_OF_FIXTURE = {
    "model": "client",
    "chromium_browser": "browser",
    "host": "server",
    "gitea_server": "server",
    "running_cluster": "server",
    "package_managers": "toolchain",
    "packages": "toolchain",
}

_PROGRAMS_OF_MARKER = {"client": ["node"], "toolchain": ["node", "npm", "cargo", "cc"]}
SANDBOX = "sandbox-exec" if sys.platform == "darwin" else "bwrap"

# A word in a test's command -> the program that the command needs. Without a sandbox, `doctor` finds a problem.
_PROGRAM_OF_WORD = {
    **{name: name for name in ("bwrap", "direnv", "fish", "git-crypt", "ssh-keygen", "zsh")},
    **dict.fromkeys(("doctor", "--confine", "--unattended"), SANDBOX),
}
_MISSING_FOR_WORD = {word: name for word, name in _PROGRAM_OF_WORD.items() if not shutil.which(name)}

running_test = None  # conftest.py sets this; it stays None in the benchmarks and scripts


def add_markers(test):
    """Mark a collected test with what its fixtures need."""
    markers = {_MARKER_OF_FIXTURE[name] for name in test.fixturenames if name in _MARKER_OF_FIXTURE}

    # The `forge` fixture asks for Gitea only once it runs.
    parameters = test.callspec.params if hasattr(test, "callspec") else {}
    if parameters.get("forge") == "gitea":
        markers.add("server")

    for marker in markers:
        test.add_marker(marker)


def skip_unless_installed(test):
    """Skip a test if a program that its markers name or imply is missing."""
    for marker in test.iter_markers():
        programs = marker.args if marker.name == "needs" else _PROGRAMS_OF_MARKER.get(marker.name, [])
        for program in programs:
            find_or_skip(program)


def skip_unless_it_can_run(command):
    """Skip the running test if this command, which may hold a shell script, needs a program that is missing."""
    words = {word for argument in command for word in str(argument).split()}
    for word in words & _MISSING_FOR_WORD.keys():
        find_or_skip(_MISSING_FOR_WORD[word])


def require_marker(marker):
    """Fail if the running test does not have this marker."""
    if running_test is not None:
        assert running_test.get_closest_marker(marker), f"this test needs @pytest.mark.{marker}"


def find_or_skip(program, search_path=None):
    """Return the path of a program. If it is missing, skip the test, or fail it under WOODLOT_TEST_EVERYTHING."""
    path = shutil.which(str(program), path=search_path)
    if not path:
        assert not os.environ.get("WOODLOT_TEST_EVERYTHING"), f"{program} is not installed"
        pytest.skip(f"{program} is not installed")
    return path


def find_server(program, search_path=None):
    """Like `find_or_skip`, for a program that only a test with the `server` marker may use."""
    require_marker("server")
    return find_or_skip(program, search_path)
