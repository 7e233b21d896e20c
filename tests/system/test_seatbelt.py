"""The profile for macOS says what its policy says, by a model of macOS's rules that uses none of woodlot's code."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.seatbelt_model import Profile, ProfileError, read_command_line
from woodlot.model.sandbox.policy import Policy
from woodlot.system.platforms import seatbelt

pytestmark = pytest.mark.quick

WRITES = ("file-write-create", "file-write-data", "file-write-mode")
# Few names, so that rules often lie inside each other. One is the start of another, and one would break a quotation.
names = st.sampled_from(["shop", "shop2", 'a "b") \\ ; = é'])
paths = st.lists(names, min_size=1, max_size=4).map(tuple)
rule_lists = st.lists(st.tuples(st.sampled_from(["allow", "protect", "hide"]), paths), max_size=8)


def text_of(parts):
    return "/" + "/".join(parts)


def profile_of(policy):
    program, *words = seatbelt.command_prefix(policy, {})
    assert program == "/usr/bin/sandbox-exec"
    return read_command_line(words)[0]


def profile_with(rules):
    policy = Policy()
    for kind, parts in rules:
        getattr(policy, kind)([Path(text_of(parts))])
    return profile_of(policy)


def deciding_rule(rules, parts):
    """Return the kind of the deepest rule that covers a path. Of two for one path, the later counts."""
    kinds = {path: kind for kind, path in rules}
    covering = [path for path in kinds if parts[: len(path)] == path]
    return kinds[max(covering, key=len)] if covering else "protect"


@given(rule_lists, paths)
def test_the_deepest_rule_decides_each_write_read_and_connection(rules, parts):
    profile, kind = profile_with(rules), deciding_rule(rules, parts)
    for operation in WRITES:
        assert profile.allows(operation, text_of(parts)) == (kind == "allow")
    for operation in ("file-read-data", "file-read-metadata", "network-outbound"):
        assert profile.allows(operation, text_of(parts)) == (kind != "hide")


@given(rule_lists, paths)
def test_nothing_can_be_moved_out_from_under_its_rule(rules, parts):
    inside = [path for _, path in rules if path[: len(parts)] == parts]
    can_move = profile_with(rules).allows("file-write-unlink", text_of(parts))
    if any(deciding_rule(rules, path) != "allow" for path in [parts, *inside]):
        assert not can_move
    elif not inside:
        assert can_move


def test_a_clients_file_can_be_replaced_and_nothing_else_beside_it_written():
    policy = Policy()
    policy.allow([Path("/Users/ann/.claude.json")])
    policy.allow_replacing([Path("/Users/ann/.claude.json")])
    profile = profile_of(policy)

    assert profile.allows("file-write-unlink", "/Users/ann/.claude.json")
    candidates = [".claude.json.lock", ".claude.json.tmp.7.a1", ".claude.json.mine", ".zshrc"]
    assert [
        name for name in candidates if profile.allows("file-write-create", f"/Users/ann/{name}")
    ] == candidates[:2]


def test_the_terminal_is_writable_and_a_read_only_descriptor_is_not():
    profile = profile_of(Policy())
    assert profile.allows("file-write-data", "/dev/ttys001")
    assert [command for command in (1, 51, 80, 110) if not profile.allows("system-fcntl", command)] == [
        80,
        110,
    ]


def test_a_thousand_worktrees_do_not_lengthen_the_profile():
    policy = Policy()
    policy.protect([Path("/Users/ann/shop")])
    before = seatbelt.command_prefix(policy, {})
    policy.protect(Path(f"/Users/ann/shop/.claude/worktrees/{number}") for number in range(1000))
    assert seatbelt.command_prefix(policy, {}) == before


def test_in_the_model_a_rule_for_one_kind_of_write_outlasts_a_later_one_for_all():
    profile = Profile(
        '(version 1) (deny file-write-unlink (subpath "/a")) (allow file-write* (subpath "/a"))', {}
    )
    assert profile.allows("file-write-data", "/a/b") and not profile.allows("file-write-unlink", "/a/b")


@pytest.mark.parametrize(
    "text",
    [
        "(allow default)",
        "(version 1) (allow default",
        "(version 1) (allow file-writes)",
        '(version 1) (allow file-write* (subpath (param "MISSING")))',
        '(version 1) (allow file-write* (subpath "/tmp/"))',
    ],
)
def test_the_model_refuses_what_would_not_compile(text):
    with pytest.raises(ProfileError):
        Profile(text, {})
