"""Ports, durable writes, the loader's variables and the keychain, where macOS differs from Linux."""

import fcntl
import os
import socket
import sys

import pytest

from woodlot.operations.evidence.probe_folder import probe_command, probe_folder
from woodlot.system import files, ports
from woodlot.system.scripts import run_script

F_FULLFSYNC = 51  # in xnu's sys/fcntl.h


@pytest.mark.parametrize("address", ["0.0.0.0", "127.0.0.1", "::", "::1"])
def test_a_port_is_busy_whichever_address_has_it(address):
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        server = socket.create_server((address, 0), family=family)
    except OSError:
        pytest.skip(f"this machine has no address {address}")
    with server:
        assert not ports.is_free(server.getsockname()[1])


@pytest.mark.parametrize("is_supported", [True, False])
def test_a_durable_write_flushes_the_drive_or_else_the_file_system(tmp_path, monkeypatch, is_supported):
    flushes = []

    def control(descriptor, command):
        if not is_supported:
            raise OSError(45, "Operation not supported")
        flushes.append(command)

    monkeypatch.setattr("woodlot.system.platforms.durability.IS_MACOS", True)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", lambda descriptor: flushes.append("fsync"))
    files.write_atomically(tmp_path / "registry.json", b"{}", durable=True)
    assert flushes == [F_FULLFSYNC if is_supported else "fsync"] * 2  # the file, then its folder


@pytest.mark.parametrize("is_measured", [False, True])
def test_a_script_gets_the_variables_that_the_systems_shell_drops(project, world, monkeypatch, is_measured):
    monkeypatch.setattr("woodlot.system.platforms.loader_variables.IS_MACOS", True)
    name = "DYLD_FALLBACK_LIBRARY_PATH"
    dropping = ["/usr/bin/env", "-u", name]
    project.write(world.bin / "sh", f'#!/bin/sh\nexec {" ".join(dropping)} /bin/sh "$@"\n', executable=True)
    world.provide("python", sys.executable)
    check = f"python -c 'import os; print(os.environ[\"{name}\"])'"

    with probe_folder(check, [], [], []) as probe:
        outcome = run_script(
            probe_command(str(probe)) if is_measured else check,
            cwd=project.root,
            env=world.env | {name: "/opt/it's here/lib", "WOODLOT_OWNER": "test"},
            caller_env=world.env,
            log=world.root / "log",
            timeout=60,
            progress=print,
            prefix=dropping,
        )
    assert outcome.output == "/opt/it's here/lib\n"


def test_spawn_over_ssh_warns_if_claude_code_cannot_read_its_login(project, world, as_macos):
    project.configure(confine="never")
    project.write(
        world.bin / "claude", '#!/bin/sh\n[ "$1" = --version ] || exec sleep 300\n', executable=True
    )
    project.write(world.bin / "security", "#!/bin/sh\n[ -e ~/unlocked ] || exit 36\n", executable=True)
    world.env["SSH_CONNECTION"] = "127.0.0.1 50000 127.0.0.1 22"

    assert "CLAUDE_CODE_OAUTH_TOKEN" in project.output("spawn", "locked")
    assert "keychain" not in project.output("spawn", "token", env={"CLAUDE_CODE_OAUTH_TOKEN": "made-up"})
    (world.home / "unlocked").touch()
    assert "keychain" not in project.output("spawn", "unlocked")
