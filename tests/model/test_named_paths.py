import pytest

from woodlot.model.checks.named_paths import outside_paths

pytestmark = pytest.mark.quick

ENV = {"HOME": "/home/me", "REPO_ROOT": "/repo"}


@pytest.mark.parametrize(
    ("command", "paths"),
    [
        ("pytest tests/unit ./more", []),
        (
            "sh ~/bin/check.sh && /opt/lint --rules=/etc/rules",
            ["/etc/rules", "/home/me/bin/check.sh", "/opt/lint"],
        ),
        ('"$REPO_ROOT"/check ${HOME}/x', ["/home/me/x", "/repo/check"]),
        (
            "PYTHONPATH=src:../lib cc -I/usr/local/include <~/input",
            ["../lib", "/home/me/input", "/usr/local/include"],
        ),
        ("sh -c 'cd sub; /opt/lint'", ["/opt/lint"]),
        ('make >/tmp/log 2>>"$HOME/my log" 2>&1', []),
        ("cat '/opt/my rules'", ["/opt/my", "/opt/my rules"]),
    ],
)
def test_the_paths_outside_the_checkout_that_a_command_may_read(command, paths):
    assert outside_paths(command, ENV) == paths
