"""Small projects with real test suites, and ways to read a feature's evidence."""

from support.world import VENV_BIN

PYTEST = f"{VENV_BIN}/python -m pytest -q -p no:cacheprovider -p no:hypothesispytest -p no:xdist"
UNITTEST = "python3 -m unittest discover -s tests"

PRICES = """\
def total(prices):
    return sum(prices)


def discounted(price, percent):
    return price * (100 - percent) // 100
"""
TESTS = """\
import unittest

import prices


class Prices(unittest.TestCase):
    def test_total(self):
        self.assertEqual(prices.total([1, 2]), 3)

    def test_discount(self):
        self.assertEqual(prices.discounted(200, 10), 180)
"""
TAX = """

def with_tax(price):
    return price * 120 // 100
"""
TAX_TEST = """
    def test_tax(self):
        self.assertEqual(prices.with_tax(100), 120)
"""


def shop(project, command=UNITTEST, files=None, **settings):
    """Give a project a Python module with two tests, and turn evidence on."""
    own_files = {"prices.py": PRICES, "tests/test_prices.py": TESTS, ".gitignore": "__pycache__\n"}
    project.commit(own_files | (files or {}))
    project.configure(**{"validation_command": command, "baseline_command": "", "evidence": True} | settings)


def findings(evidence):
    """Return the kind, the path and the line of each finding."""
    return [(finding["kind"], finding["path"], finding["line"]) for finding in evidence["findings"]]


def text_of(evidence, kind):
    return "\n".join(finding["text"] for finding in evidence["findings"] if finding["kind"] == kind)
