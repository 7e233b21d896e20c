"""Saying in words which packages a change adds, removes or changes, from its manifests and lock files."""

import re
from collections.abc import Iterable, Mapping, Sequence

from woodlot.model.evidence.change import Change
from woodlot.model.evidence.lock_files import Pin, lock_reader
from woodlot.model.evidence.manifests import Package, lists_packages, manifest_reader, normal_name
from woodlot.model.evidence.result import Finding, Kind, NotMeasured, Part, unmeasured
from woodlot.model.review.patch import FileDiff
from woodlot.model.text import shortened

_MOST_NAMED = 6  # in the first line of a finding
_MOST_LISTED = 30  # after it


def dependency_changes(change: Change) -> Part:
    """Return a finding for each file that changes a package. A lock file repeats nothing that a manifest says."""
    old = change.old
    new = change.new
    diffs = [
        diff
        for path, diff in change.diffs.items()
        if lists_packages(path) and not _is_test_data(change, path)
    ]
    findings = []
    gaps: list[NotMeasured] = []
    named_by_manifests: set[str] = set()
    for diff in sorted(diffs, key=lambda diff: manifest_reader(diff.change.path) is None):
        path = diff.change.path
        old_text = old.text(diff.change.paths[-1])
        read_manifest = manifest_reader(path)
        if read_manifest:
            changes = _manifest_changes(read_manifest(path, old_text), read_manifest(path, new.text(path)))
            named_by_manifests |= {normal_name(name.partition(" (")[0]) for name in changes}
        else:
            lock_changes = _read_lock_changes(path, old_text, new.text(path), named_by_manifests)
            if lock_changes is None:
                gaps += unmeasured(f"woodlot cannot read {path}", Kind.DEPENDENCIES).not_measured
            changes = lock_changes or {}
        if changes:
            findings.append(_finding(diff, changes, exists=path in new))
    return Part(findings, not_measured=gaps)


def _is_test_data(change: Change, path: str) -> bool:
    """Whether a manifest belongs to a sample project among the tests. `tests/requirements.txt` is a real one."""
    return change.is_test(path) and "requirements" not in path


def _manifest_changes(old: Iterable[Package], new: Iterable[Package]) -> dict[str, str]:
    """Return a phrase for each package that differs, by its name."""
    before = _by_name(old)
    after = _by_name(new)
    changes = {}
    for name in sorted(before.keys() | after.keys()):
        if name not in before:
            changes[name] = f"adds {name} {after[name]}".strip()
        elif name not in after:
            changes[name] = f"removes {name}"
        elif before[name].replace(" ", "") != after[name].replace(" ", ""):
            changes[name] = (
                f"changes {name} from {before[name] or 'any version'} to {after[name] or 'any version'}"
            )
    return changes


def _by_name(packages: Iterable[Package]) -> dict[str, str]:
    """Return each name's versions as one text."""
    versions: dict[str, set[str]] = {}
    for name, version in packages:
        versions.setdefault(name, set()).add(version)
    return {name: " and ".join(sorted(found)) for name, found in versions.items()}


def _read_lock_changes(path: str, old_text: str, new_text: str, known: set[str]) -> dict[str, str] | None:
    """Return a phrase for each pin that differs, or None if the file cannot be read.

    The versions of the `known` packages are left out, but not a change of their source.
    """
    read = lock_reader(path)
    if read is None:
        return None
    try:
        before = list(read(old_text)) if old_text else []
        after = list(read(new_text)) if new_text else []
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None

    changes = _manifest_changes(
        [(pin.name, pin.version) for pin in before], [(pin.name, pin.version) for pin in after]
    )
    changes = {name: phrase for name, phrase in changes.items() if normal_name(name) not in known}
    return changes | _source_changes(before, after)


def _source_changes(before: Sequence[Pin], after: Sequence[Pin]) -> dict[str, str]:
    """Return a phrase for each package that comes from a new place, or has other contents in the same version."""
    sources = {pin.source for pin in before}
    old_pins = {(pin.name, pin.version): pin for pin in before}
    changes = {}
    for pin in after:
        old = old_pins.get((pin.name, pin.version))
        known_sources = {old.source} if old else sources
        if before and pin.source and pin.source not in known_sources:
            changes[pin.name] = f"takes {pin.name} {pin.version} from {pin.source}"
        elif old and _checksums_differ(old.checksum, pin.checksum):
            changes[pin.name] = f"changes the checksum of {pin.name} {pin.version}"
    return changes


def _checksums_differ(old: str, new: str) -> bool:
    # npm has moved from SHA-1 to another kind of checksum.
    is_same_kind = old.startswith("sha1-") == new.startswith("sha1-")
    return bool(old and new) and is_same_kind and old != new


def _finding(diff: FileDiff, changes: Mapping[str, str], *, exists: bool) -> Finding:
    """Return the finding for one file, at the first added line that names one of its packages."""
    path = diff.change.path
    phrases = [shortened(re.sub(r"://[^/@\s]+@", "://", phrase), 200) for phrase in changes.values()]
    if len(phrases) <= _MOST_NAMED:
        text = f"{path} {'; '.join(phrases)}."
    else:
        text = "\n".join([f"{path} changes {len(phrases)} packages.", *phrases[:_MOST_LISTED]])
        if len(phrases) > _MOST_LISTED:
            text += f"\nand {len(phrases) - _MOST_LISTED} more"

    names = [name.partition(" (")[0] for name in changes]
    added = list(diff.lines("+"))
    naming = [line for line in added if any(name in line.text for name in names[:_MOST_LISTED])]
    line = (naming or added)[0].new if added and exists else None
    return Finding(Kind.DEPENDENCIES, text, path, line)
