"""Input past a limit is refused before it is parsed, so no file or stream can use up the memory."""

import shlex

import pytest

from support.project import CONFIG
from woodlot.model.errors import BadInput
from woodlot.model.hosts.messages import DIALECT
from woodlot.model.task_lists import outline
from woodlot.model.task_lists.reading import read_task_list

DEEP = "[" * 100_000 + "]" * 100_000


def with_little_memory(project, line, code=1):
    """Runs a shell line in which reading an endless stream would fail quickly, as a bug."""
    done = project.world.run("sh", "-c", f"ulimit -d 400000; {line}", cwd=project.root, code=code)
    return done.stderr


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("- a\n" * 500_000, "more than 50,000 lines"),
        ("#\n" * 1_000_000, "more than 50,000 lines"),
        ("- a\n" * 20_000, "more than 10,000 list items"),
        ("- - - - a\n" * 5_000, "more than 10,000 list items"),
    ],
    ids=["items", "headings", "fewer items", "nested items"],
)
def test_a_huge_task_list_is_refused_unparsed(monkeypatch, text, said):
    monkeypatch.delattr(outline, "MarkdownIt")
    with pytest.raises(BadInput, match=said):
        read_task_list(text, "tasks.md")


def test_a_huge_item_of_a_task_list_is_refused_with_its_line():
    with pytest.raises(BadInput, match=r"line 2: .* over the limit of 100,000"):
        read_task_list("- First\n- Second" + " " * 1_000_000 + "one\n", "tasks.md")


@pytest.mark.parametrize(
    "line",
    [
        "woodlot spawn --from /dev/zero",
        "yes -- '- a' | head -n 500000 | woodlot spawn --from -",
        "woodlot spawn login --prompt-file - < /dev/zero",
        "yes é | woodlot comment login README.md:1 -",
        "woodlot guest report --dialect=DIALECT < /dev/zero",
    ],
)
def test_an_endless_stream_is_refused(project, line):
    project.configure(agents={"claude": {"command": ["echo", "{prompt}"]}})
    if "comment" in line:
        project.in_review("login", {"README.md": "v2\n"})
    error = with_little_memory(project, line.replace("DIALECT", str(DIALECT)))
    assert "over the limit" in error or "more than" in error


def test_a_comment_behind_a_byte_order_mark_is_refused_whole_and_never_cut(project):
    project.in_review("login", {"README.md": "v2\n"})
    too_long = "\ufeff" + "x" * 20_001
    assert "over the limit" in project.refuses("comment", "login", "README.md:1", "-", stdin=too_long)


@pytest.mark.parametrize("name", [CONFIG, ".env", ".worktreeinclude", ".claude/settings.local.json"])
def test_a_settings_file_without_end_is_refused(project, name):
    project.configure(env_file=".env", setup_script="true")
    project.write(name, "").unlink()
    (project.root / name).symlink_to("/dev/zero")
    assert "over the limit" in with_little_memory(project, "woodlot new login")


@pytest.mark.parametrize(
    ("name", "text"),
    [(CONFIG, f"ports = {DEEP}"), (".claude/settings.local.json", DEEP)],
    ids=["toml", "json"],
)
def test_a_settings_file_that_is_nested_too_deeply_is_named(project, name, text):
    project.write(name, text)
    assert name in project.refuses("new", "login")


def test_a_manifest_that_is_nested_too_deeply_stops_nothing(project):
    project.commit({"package.json": DEEP})
    assert project.json("init")


def test_an_env_file_whose_values_double_is_refused(project):
    project.configure(env_file=".env", setup_script="true")
    project.write(".env", "A=x\n" + "A=${A}${A}\n" * 60)
    assert "over the limit" in with_little_memory(project, "woodlot new login")


def test_a_huge_config_in_a_bare_repository_is_refused(project, world):
    project.commit({CONFIG: "#\n" * 600_000})
    bare = project.remote("bare")
    assert "over the limit" in with_little_memory(project, f"cd {shlex.quote(str(bare.root))}; woodlot new a")
