"""Planning trees that have the tests of one side of a change, and the source of the other.

Each plan starts from the change's own tree, so it keeps the new dependencies. It maps a path to its text, or to None
for the file as the base has it.
"""

import os

from woodlot.model.evidence.change import Change
from woodlot.model.evidence.check_settings import MANIFESTS, WHOLE_FILE, manifest_keys
from woodlot.model.evidence.doctests import doctests_in, with_doctests
from woodlot.model.evidence.source_text import split_rust
from woodlot.model.evidence.tables import format_table, parse_table, value_at, with_value

Plan = dict[str, str | None]


def old_tests_on_new_source(change: Change) -> Plan:
    """Plan the tree with the new source, and the base's tests, test settings and check scripts."""
    plan: Plan = {}
    for path, settings in change.check_files.items():
        is_manifest = (
            os.path.basename(path) in MANIFESTS and WHOLE_FILE not in settings and path in change.new
        )
        plan[path] = _with_old_settings(change, path) if is_manifest else None
    for path in change.test_files:
        if change.is_test(path):
            plan[path] = None
        elif path in change.new and path in change.old:
            plan[path] = _mixed_rust(source=change.new.text(path), tests=change.old.text(path))
    for path in change.files_with_edited_doctests:
        with_old_doctests = with_doctests(change.new.text(path), doctests_in(change.old.text(path)))
        if with_old_doctests != change.new.text(path):
            plan[path] = with_old_doctests
    return plan


def new_tests_on_old_source(change: Change) -> Plan:
    """Plan the tree with the base's source, and all else as the change has it."""
    plan: Plan = {}
    for path in change.source_files:
        has_own_tests = path in change.test_files and path in change.old and path in change.new
        if has_own_tests:
            plan[path] = _mixed_rust(source=change.old.text(path), tests=change.new.text(path))
        else:
            plan[path] = None
    return plan


def _mixed_rust(*, source: str, tests: str) -> str:
    """Return a Rust file with the code of one version, and the modules of tests of another."""
    code, _ = split_rust(source)
    _, test_modules = split_rust(tests)
    return f"{code.rstrip()}\n\n{test_modules}".rstrip() + "\n"


def _with_old_settings(change: Change, path: str) -> str | None:
    """Return a manifest as the change has it, but with the base's settings for the check."""
    old_table = parse_table(path, change.old.text(path))
    table = parse_table(path, change.new.text(path))
    all_keys = [keys for reach in change.reaches for keys in manifest_keys(reach, path, old_table | table)]
    for keys in all_keys:
        table = with_value(table, keys, value_at(old_table, keys))
    if table == old_table and path in change.old:
        return None
    return format_table(path, table, like=change.new.text(path))
