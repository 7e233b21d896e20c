import pytest

from woodlot.model.supervisor.installs import Install

pytestmark = pytest.mark.quick

RUNNING = Install("0.9.0", "/one place/woodlot", "100.0")


@pytest.mark.parametrize(
    ("install", "replaces"),
    [
        (RUNNING, False),
        (Install("0.9.0", "/another/woodlot", "200.0"), False),
        (Install("0.8.0", "/another/woodlot", "200.0"), False),
        (Install("0.10.0", "/another/woodlot", "50.0"), True),
        (Install("0.9.0", RUNNING.path, "200.0"), True),
        (Install("0.8.0", RUNNING.path, "200.0"), True),
    ],
)
def test_only_a_reinstall_or_a_later_version_replaces_a_supervisor(install, replaces):
    assert install.replaces(RUNNING.purpose) is replaces
