"""`doctor` says whether desktop notifications work, and sends one only when it is asked to."""

import sys

import pytest

from support.project import Folder


def stand_in(world, program, script):
    Folder(world, world.bin).write(program, f"#!/bin/sh\n{script}\n", executable=True)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has such a service")
def test_on_linux_the_notification_service_is_asked_and_nothing_is_shown(project, world):
    stand_in(world, "notify-send", 'echo "$@" >> ~/sent')
    stand_in(world, "gdbus", "test -e ~/service")
    assert project.json("doctor")["notifications"] == "off, as this session has no desktop"

    world.env["DISPLAY"] = ":99"
    assert project.json("doctor")["notifications"] == "off, as no notification service answers"
    (world.home / "service").touch()
    assert project.json("doctor")["notifications"].startswith("on;")
    assert not (world.home / "sent").exists()


def test_a_test_notification_that_fails_is_a_finding(project, world):
    for program in ("notify-send", "osascript"):
        stand_in(world, program, "echo no bus >&2; exit 1")
    [finding] = project.json("doctor", "--notify", code=1)["findings"]
    assert finding["problem"].endswith("no bus") and "notify_urls" in finding["fix"]


def test_on_macos_it_says_how_to_allow_them(project, world, as_macos):
    project.configure(confine="never")
    stand_in(world, "osascript", 'echo "$@" >> ~/sent')
    said = project.output("doctor")
    assert "Script Editor" in said and "No problems found." in said
    assert not (world.home / "sent").exists()

    assert "System Settings > Notifications" in project.output("doctor", "--notify")
    assert (world.home / "sent").read_text().count("Notifications work.") == 1
