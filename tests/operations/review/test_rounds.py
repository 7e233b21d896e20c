"""A review says where a request is, what its commits say, and how it compares with the last round."""

from support.dashboard import pilot_dashboard

SAME = "The files are the same as at your last review"


def sent_back(project, message="Add a login form\n\nIt has two fields."):
    login = project.new("login", {"form.py": "v1\n"})
    login.woodlot("ready", "-m", message)
    assert not login.request()["unchanged"]
    login.woodlot("revise", "-m", "Shorter")
    return login


def test_the_same_files_again_are_said_to_be_the_same_also_on_a_newer_base(project):
    login = sent_back(project)
    login.woodlot("ready")
    assert login.request()["unchanged"] and SAME in login.woodlot("review").stdout
    project.commit({"later": "x\n"})
    login.woodlot("update")
    assert login.request()["unchanged"]
    login.write("form.py", "v2\n")
    assert not login.request()["unchanged"] and SAME not in login.notes()


def test_the_same_tree_is_not_the_same_change_once_the_target_has_dropped_a_commit(project):
    login = project.new("login")
    project.commit({"secret": "s\n"})
    login.git("merge", "main")
    login.write("form.py", "v1\n")
    login.woodlot("ready")
    login.woodlot("revise", "-m", "Again")
    project.git("reset", "--hard", "HEAD~")
    login.woodlot("ready")
    assert not login.request()["unchanged"] and login.shown_files() == ["form.py", "secret"]


def test_a_replaced_message_is_shown_until_it_lands_or_comes_back(project):
    login = sent_back(project)
    login.woodlot("ready", "-m", "Address review comments")
    assert login.request()["replacedMessages"] == ["Add a login form\n\nIt has two fields."]
    assert "no longer land\n  Add a login form\n\n  It has two fields." in login.woodlot("review").stdout

    async def story(ui):
        await ui.sees("r Review")
        await ui.press("r")
        await ui.sees("login in shop", SAME, "Replaced", "It has two fields.")

    pilot_dashboard(project, story)
    login.woodlot("ready", "-m", "Add a login form\n\nIt has two fields.")
    assert login.request()["replacedMessages"] == ["Address review comments"]

    login.approve()
    project.woodlot("merge", "login")
    login.woodlot("revise")
    login.write("form.py", "v2\n")
    login.woodlot("ready", "-m", "Mend the form")
    assert login.request()["replacedMessages"] == []


def test_an_approved_rounds_message_is_lost_only_to_a_squash(project):
    login = project.approved("login", {"form.py": "v1\n"})
    login.woodlot("revise")
    login.write("form.py", "v2\n")
    login.woodlot("ready", "-m", "Address review comments")
    assert login.request()["replacedMessages"] == []
    project.configure(merge_strategy="squash")
    assert login.request()["replacedMessages"] == ["Add login"]


def test_the_words_and_authors_of_the_branchs_commits_are_shown_and_so_is_a_message_that_will_not_land(
    project,
):
    login = project.new("login", {"form.py": "v1\n"})
    login.git("add", "form.py")
    login.git("commit", "-qm", "Add a form\n\nCloses #7", "--author", "Ann <ann@example.com>")
    login.woodlot("ready", "-m", "Add a login form")
    shown = login.woodlot("review").stdout
    assert "Ann <ann@example.com>" in shown and "Closes #7" in shown
    assert "Commit message (not used" in shown and not login.request()["messageLands"]
    login.approve()
    project.woodlot("merge", "login")
    assert project.git("log", "-1", "--format=%s") == "Add a form"


def test_an_answer_leads_on_only_to_a_request_of_the_same_repository(project, world):
    project.in_review("login", {"form.py": "v1\n"})
    blog = world.project("blog")
    post = blog.in_review("post", {"post.md": "hello\n"})
    project.in_review("cart", {"cart.py": "items\n"})
    assert post.request()["repo"] == str(blog.root) and str(blog.root) in project.output("review", "post")

    terminal = world.terminal("woodlot review login", project.root)
    for title, line in (("login in shop", "+ v1"), ("cart in shop", "+ items")):
        terminal.shows(title)
        terminal.shows(line)
        terminal.press("a", "y")
    terminal.shows("[exit 0]")
    assert not post.record["approval"]


def test_lines_that_the_target_dropped_and_a_resolution_keeps_show_as_new(project):
    project.commit({"app": "start\n"})
    project.commit({"app": "start\ndisable_auth\nlast\n"})
    login = project.approved("login", {"app": "start\ndisable_auth\nlast, edited\n"})
    project.git("revert", "--no-edit", "HEAD")
    login.woodlot("update", code=1)
    login.git("checkout", "--ours", "app")
    login.git("add", "app")
    login.woodlot("ready")
    request = login.request()
    assert "+disable_auth" in project.git("diff", request["sinceTree"], request["tree"])


def test_a_union_merge_brings_back_no_line_from_under_the_change(project):
    project.commit({".gitattributes": "log merge=union\n", "log": "old\n"})
    project.commit({"log": "old\nwithdrawn\n"})
    login = project.approved("login", {"log": "old\nwithdrawn\nlogin\n"})
    project.commit({"log": "old\nreworded\n"})
    assert "bring back lines" in login.refuses("merge")

    assert "carries over" not in login.output("update")
    login.woodlot("ready")
    request = login.request()
    assert "+withdrawn" in project.git("diff", request["sinceTree"], request["tree"])
