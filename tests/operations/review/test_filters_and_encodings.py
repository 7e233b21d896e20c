"""A review shows a file as a person would read it, however git or the disk stores it."""

import shutil

import pytest

SETTINGS = "".join(f"hush {number}\n" for number in range(1, 21))
ENCRYPTED = "*.env filter=git-crypt diff=git-crypt\n"


@pytest.fixture
def encrypted(project, world):
    world.run("git-crypt", "init", cwd=project.root)
    project.commit({".gitattributes": ENCRYPTED, "prod.env": SETTINGS})
    return project


def remarks(feature):
    return {file["path"]: file["remarks"] for file in feature.request()["files"]}


def test_an_encrypted_file_is_read_commented_on_and_cut_as_text_and_stays_encrypted(encrypted):
    changed = SETTINGS.replace("hush 2\n", "hush two\n").replace("hush 19\n", "hush nineteen\n")
    login = encrypted.in_review("login", {"prod.env": changed, "new.env": f"token=ghp_{'a1' * 18}\n"})
    assert remarks(login) == {path: ["stored through git-crypt"] for path in ("new.env", "prod.env")}
    assert login.notes() == ""
    assert "-hush 2\n+hush two\n" in login.woodlot("diff").stdout
    assert encrypted.json("comment", "login", "prod.env:2", "Why?")["quoted"] == ["hush two"]

    encrypted.woodlot("drop", "login", "prod.env:19")
    login.approve()
    encrypted.woodlot("merge", "login")
    assert encrypted.read("prod.env") == SETTINGS.replace("hush 2\n", "hush two\n")
    assert "hush" not in encrypted.git("cat-file", "--batch-all-objects", "--batch")


def test_without_the_key_an_encrypted_file_is_named_as_one_that_is_not_shown(encrypted):
    encrypted.in_review("login", {"prod.env": "hush again\n"})
    shutil.rmtree(encrypted.root / ".git/git-crypt")
    encrypted.git("config", "filter.git-crypt.required", "false")
    [file] = encrypted.json("diff", "login")["files"]
    assert file["remarks"] == ["binary", "not decoded by git-crypt"]


def test_a_file_that_would_land_unencrypted_is_pointed_out_though_its_text_is_the_same(encrypted):
    login = encrypted.new("login", {".gitattributes": ""})
    login.git("add", "--renormalize", "prod.env")
    login.woodlot("ready")
    assert "no longer stored through git-crypt" in remarks(login)["prod.env"]


def test_a_filter_that_leaves_something_out_hides_nothing(project):
    project.git("config", "filter.quiet.smudge", "grep -v debug")
    project.git("config", "filter.quiet.clean", "cat")
    login = project.in_review("login", {".gitattributes": "*.py filter=quiet\n", "form.py": "v1\ndebug\n"})
    assert "+debug" in login.woodlot("diff").stdout


@pytest.mark.parametrize("file", [".gitattributes", "../home/.config/git/attributes"])
def test_an_attribute_does_not_make_text_binary(project, file):
    project.write(file, "*.js -diff\n")
    project.git("add", "-A")
    project.commit({"app.js": "v1\n"})
    login = project.in_review("login", {"app.js": "v2\n"})
    assert "+v2" in login.woodlot("diff").stdout and remarks(login) == {"app.js": []}


def test_a_rename_that_changes_only_case_is_reviewed_and_lands_where_git_ignores_case(project):
    project.commit({"button.py": "button\n", "docs/page.md": "page\n", "Both/a": "a\n", "both/b": "b\n"})
    project.git("config", "core.ignoreCase", "true")
    login = project.new("login")
    (login.root / "button.py").rename(login.root / "Button.py")
    (login.root / "docs").rename(login.root / "Docs")
    renames = {file.get("oldPath"): file["path"] for file in login.json("diff")["files"]}
    assert renames == {"button.py": "Button.py", "docs/page.md": "Docs/page.md"}
    login.submit_and_approve()
    project.woodlot("merge", "login")
    assert project.files_on("main") == {"README.md", "Button.py", "Docs/page.md", "Both/a", "both/b"}


def test_a_message_lands_whole_where_commits_have_another_encoding(project):
    project.git("config", "i18n.commitEncoding", "ISO-8859-1")
    login = project.new("login", {"form.py": ""})
    login.woodlot("ready", "-m", "Añadir")
    login.approve()
    login.woodlot("merge")
    assert project.git("log", "-1", "--encoding=UTF-8", "--format=%s") == "Añadir"
