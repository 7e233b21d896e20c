"""`scripts/test --quick` runs some tests of every package."""

import pytest

from support.world import CHECKOUT

pytestmark = pytest.mark.quick

SOURCE = CHECKOUT / "src" / "woodlot"


def test_every_package_has_a_quick_test():
    packages = [
        init.parent.relative_to(SOURCE)
        for pattern in ("*/__init__.py", "operations/*/__init__.py")
        for init in SOURCE.glob(pattern)
    ]
    assert packages

    without_quick_test = []
    for package in packages:
        # The files are read, because pytest may have been asked to collect only some of them.
        files = (CHECKOUT / "tests" / package).rglob("test_*.py")
        if not any("pytest.mark.quick" in file.read_text() for file in files):
            without_quick_test.append(f"tests/{package}")
    assert without_quick_test == []
