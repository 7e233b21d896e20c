import pytest

from woodlot.model.sandbox.refused_writes import refused_paths

pytestmark = pytest.mark.quick

READ_ONLY = r"read-only file system|\bEROFS\b"


@pytest.mark.parametrize(
    ("output", "path"),
    [
        ("sh: 1: cannot create /home/ann/my notes/a: Read-only file system", "/home/ann/my notes/a"),
        ("/bin/bash: line 1: /home/ann/.bashrc: Read-only file system", "/home/ann/.bashrc"),
        ("touch: cannot touch '../x': Read-only file system", "../x"),
        ("mkdir: cannot create directory \u2018/home/ann/.x\u2019: Read-only file system", "/home/ann/.x/"),
        ("OSError: [Errno 30] Read-only file system: '/home/ann/a.txt'", "/home/ann/a.txt"),
        ("Error: EROFS: read-only file system, mkdir '/home/ann/.tool'", "/home/ann/.tool/"),
        ("go: mkdir /home/ann/sdk: read-only file system", "/home/ann/sdk/"),
        (
            "error: failed to open `/home/ann/.x/y`\n\nCaused by:\n  Read-only file system (os error 30)",
            "/home/ann/.x/y",
        ),
    ],
)
def test_the_path_is_found_in_each_tools_words(output, path):
    assert refused_paths(f"Building '/elsewhere'\n{output}\nFailed", READ_ONLY) == [path]


def test_other_errors_name_none():
    assert refused_paths("touch: cannot touch '/etc/x': Permission denied", READ_ONLY) == []


@pytest.mark.parametrize(
    ("output", "path"),
    [
        ("touch: /Users/ann/my notes/a: Operation not permitted", "/Users/ann/my notes/a"),
        ("mkdir: /Users/ann/.x: Operation not permitted", "/Users/ann/.x/"),
        ("zsh:1: operation not permitted: /Users/ann/.zshrc", "/Users/ann/.zshrc"),
        ("PermissionError: [Errno 1] Operation not permitted: '/Users/ann/a.txt'", "/Users/ann/a.txt"),
    ],
)
def test_the_path_is_found_in_the_words_of_the_tools_on_macos(output, path):
    assert refused_paths(output, "operation not permitted") == [path]
