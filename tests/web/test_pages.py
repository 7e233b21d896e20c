"""The page's main jobs, in a real Chromium."""

import base64
import re

import pytest
from playwright.sync_api import expect

from support.counting import feature_with_flaky_check
from support.evidence import PRICES, TAX, shop
from support.pages import answer_dialog, fits_a_phone, press, tap_line
from support.scripted_model import bash, question, write
from support.thorough import cases
from support.waiting import until
from support.web import Web, paired_page
from support.workers import Workers

FORM = "def login(name):\n    user = find(name)\n    return start(user)\n"
MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>'
PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


@pytest.mark.parametrize("size", cases("phone", also=["desktop"]))
def test_a_whole_feature_with_the_real_claude_code(project, model, world, browser, size):
    project.configure(
        validation_command="true", agents={"claude": {"args": ["--permission-mode", "acceptEdits"]}}
    )
    worktree = project.root / ".claude/worktrees/login"
    stray, asks = (
        bash('python3 -c \'open("debug.log", "w").write("noise")\''),
        question(("Which?", "Red", "Blue")),
    )
    task = model.cue(
        stray,
        asks,
        write(worktree / "form.py", FORM),
        bash("woodlot ready -m 'Add a form'"),
        "Beware: it may crash.",
    )
    fix = model.cue(
        write(worktree / "form.py", FORM.replace("find(name)", "find(name) or deny()")),
        bash("woodlot ready"),
        "#1: Checked.",
    )

    with paired_page(browser, Web(project), size) as page:
        page.get_by_role("link", name="Add a task").click()
        page.get_by_label("What should the agent do?").fill(f"Add a form {task}")
        page.get_by_label("Name").fill("login")
        fits_a_phone(page)
        press(page, "Start")
        expect(page.locator(".question")).to_contain_text('open("debug.log"')
        expect(page).to_have_title("(1) woodlot")
        fits_a_phone(page)
        press(page, "Allow")
        page.get_by_role("button", name="Blue").click()
        press(page, "Review login")
        expect(page.locator(".overview")).to_contain_text("Beware: it may crash.")
        assert "Blue" in model.result_of(asks)

        press(page, "Drop debug.log")
        answer_dialog(page, "Drop")
        expect(page.locator(".file")).to_have_count(1)
        tap_line(page, "user = find")
        press(page, "Comment")
        page.get_by_role("textbox", name="Comment on form.py:2").fill(f"Check it {fix}")
        page.reload()
        expect(page.get_by_role("textbox", name="Comment on form.py:2")).to_have_value(f"Check it {fix}")
        fits_a_phone(page)
        press(page, "Add comment")
        expect(page.get_by_role("article")).to_contain_text("to send")
        assert [one["line"] for one in project.json("comment", "login")] == [2]

        press(page, "More")
        answer_dialog(page, "Ask the agent")
        page.get_by_label("Your question").fill(f"Why? {model.cue('Because.')}")
        answer_dialog(page, "Ask")
        expect(page.locator(".overview .reply")).to_contain_text("Because.")
        press(page, "Send back (1)")
        answer_dialog(page, "Send")
        until(
            lambda: (
                "deny" in (worktree / "form.py").read_text() and project.json("show", "login")["reviewTree"]
            )
        )
        press(page, "Review login")

        expect(page.get_by_role("button", name="Since your last review")).to_have_attribute(
            "aria-pressed", "true"
        )
        expect(page.locator(".added .word.keyword")).to_have_text("or")
        expect(page.get_by_role("article")).to_contain_text("Checked.")
        press(page, "Approve and merge")
        answer_dialog(page, "Approve and merge")
        expect(page.get_by_role("button", name="Clean up login")).to_be_visible()
        page.locator(".cards").get_by_role("link", name="login").click()
        expect(page.locator(".title .pill")).to_have_text("merged")
        press(page, "Screen")
        expect(page.get_by_label("Screen")).to_contain_text("Checked.")
        fits_a_phone(page)
        press(page, "History")
        expect(page.locator(".history")).to_contain_text(re.compile(r"approve by \w+, through web"))
    assert "or deny()" in project.read("form.py") and not project.has("debug.log")


def test_a_link_pairs_once_and_the_page_says_when_it_is_cut_off_or_forgotten(project, browser):
    project.configure(setup_script="seq 200")
    project.new("login")
    web = Web(project)
    with paired_page(browser, web) as page:
        assert "#" not in page.url and not page.context.cookies()
        page.goto(f"{web.url}/review?name=login")
        expect(page.get_by_role("alert")).to_contain_text("not ready for review")
        page.goto(f"{web.url}/feature?name=login&tab=Log")
        until(lambda: page.get_by_label("Log", exact=True).evaluate("(log) => log.scrollTop"))
        page.goto(f"{web.url}/?all")
        expect(page.get_by_text("None yet.")).to_be_visible()
        project.woodlot("abandon", "login")
        press(page, "Restore login")
        expect(page.get_by_text("None yet.")).to_be_visible()
        page.get_by_role("link", name="login").click()
        expect(page.locator(".title:has(h1) .pill")).to_have_text("in progress")
        web.stop()
        expect(page.locator("#offline")).to_be_visible()
        project.woodlot("abandon", "login")
        again = Web(project, port=web.port)
        expect(page.locator("#offline")).to_be_hidden()
        press(page, "Restore login")
        expect(page.locator(".title .pill")).to_have_text("in progress")

        project.woodlot("web", "--forget")
        expect(page.get_by_text("no longer paired")).to_be_visible()
        expect(page.locator("#offline")).to_be_hidden()
        page.get_by_label("Code").fill(web.started["pairing"])
        press(page, "Pair")
        expect(page.get_by_role("alert")).to_contain_text("wrong, used or too old")
        page.get_by_label("Code").fill(again.started["link"])
        press(page, "Pair")
        expect(page.get_by_role("heading", name="login")).to_be_visible()


def test_the_terminals_keys_work_and_a_newer_request_is_never_swapped_in(project, browser):
    lines = [f"value_{number} = {number}\n" for number in range(60)]
    project.commit({"a.py": "".join(lines), "spaced.txt": "one two\n"})
    lines[5], lines[50] = "value_5 = 'five'\n", "value_50 = 'fifty'\n"
    login = project.in_review(
        "login", {"a.py": "".join(lines), "spaced.txt": "one  two\n", "uv.lock": "locked\n"}
    )
    project.in_review("cart", {"cart.py": "items = []\n"})

    with paired_page(browser, Web(project)) as page:
        keys = page.keyboard
        expect(page.locator(".card.waiting")).to_have_count(2)
        keys.type("jr")
        expect(page.locator(".fold", has_text="uv.lock")).to_have_attribute("aria-expanded", "false")
        keys.type("]Vjc")
        keys.type("Why five?")
        keys.press("Control+Enter")
        expect(page.get_by_role("article")).to_contain_text("a.py:6-7")
        project.woodlot("comment", "login", "a.py:51", "From the terminal")
        expect(page.get_by_role("article").last).to_contain_text("From the terminal")

        keys.type("/")
        keys.type("fifty\n")
        expect(page.locator(".row.here")).to_have_text([re.compile("fifty")])
        keys.type("d")
        expect(page.get_by_role("dialog")).to_contain_text("+ value_50 = 'fifty'")
        held = []
        page.route("**/api/drop", lambda route: held.append(route), times=1)
        keys.type("y")
        page.locator(".added").get_by_label("Comment on line 6").click()
        keys.type("Typed before")
        held.pop().continue_()
        expect(page.locator(".cell", has_text="fifty")).to_have_count(0)
        keys.type(" and after")
        expect(page.get_by_role("textbox", name="Comment on a.py:6")).to_have_value("Typed before and after")
        press(page, "Cancel")
        expect(page.get_by_role("button", name="Undo the drop")).to_be_visible()
        keys.type("u")
        expect(page.locator(".cell", has_text="fifty")).to_have_count(1)
        keys.type("+")
        expect(page.locator(".cell", has_text="value_20 =").first).to_be_visible()
        keys.type("v")
        until(lambda: login.request()["viewed"] == ["a.py"])
        keys.type("w")
        expect(page.get_by_text("Only whitespace has changed.")).to_be_visible()

        login.woodlot("revise")
        login.write("unseen.py", "later\n")
        login.woodlot("ready")
        expect(page.get_by_text("There is a newer request")).to_be_visible()
        keys.type("a")
        expect(page.get_by_text("This is no longer the feature's request")).to_be_visible()
        assert "unseen.py" not in page.content() and not login.record["approval"]
        press(page, "Show it")
        expect(page.locator(".diff")).to_contain_text("unseen.py")
        expect(page.get_by_role("button", name="Approve", exact=True)).to_be_enabled()
        keys.type("ay")
        expect(page.get_by_role("heading", name="cart", exact=True)).to_be_visible()
        assert login.record["approval"]


def test_what_an_agent_wrote_stays_inert_and_images_are_shown_before_and_after(project, browser):
    drawing = (
        '<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="9"><script>top.close()</script></svg>'
    )
    project.commit({"logo.svg": drawing.format(10)})
    files = {"logo.svg": drawing.format(20), "dot.png": PIXEL, "<b>x&.html": MARKUP, "caf\udce9.txt": "x\n"}
    project.woodlot("new", "<i>&#", MARKUP)
    feature = project.feature("<i>&#")
    for path, text in files.items():
        feature.write(path, text)
    feature.woodlot("ready", "-m", MARKUP)
    project.woodlot("comment", feature.name, "logo.svg:1", MARKUP)

    with paired_page(browser, Web(project)) as page:
        press(page, f"Review {feature.name}")
        expect(page.locator("figcaption")).to_have_text(
            ["After 1 \u00d7 1", "Before 10 \u00d7 9", "After 20 \u00d7 9"]
        )
        expect(page.locator(".cell .keyword").first).to_be_visible()
        assert page.locator("main").inner_text().count(MARKUP) == 4
        assert page.locator("main :is(script, b, i, svg, img:not([src^='data:']))").count() == 0
        expect(page).to_have_title(f"(1) Review {feature.name} · woodlot")


def test_the_queue_and_the_attempts(project, browser):
    workers = Workers(project)
    workers.spawn("try", "A task", "--attempts", "2")
    workers.submitted("try-1"), workers.submitted("try-2")
    workers.spawn("later", "What comes next", "--after", "try-1")
    with paired_page(browser, Web(project), "phone") as page:
        expect(page.locator("section", has_text="Queued in shop")).to_contain_text("waits for try to land")
        press(page, "Compare try-1")
        expect(page.locator(".diff")).to_contain_text("try-2.txt")
        fits_a_phone(page)
        press(page, "Pick try-1")
        expect(page.get_by_role("dialog")).to_contain_text("That abandons try-2")
        answer_dialog(page, "Pick")
        expect(page.locator(".attempts > li")).to_have_count(1)
        page.reload()
        press(page, "Restore try-2")
        expect(page.locator(".attempts > li")).to_have_count(2)
        assert project.feature("try-2").has("try-2.txt")
        page.goto(page.url.replace("compare?name=try-1", "feature?name=later"))
        press(page, "Message later")
        page.get_by_label("Your message").fill("And a test")
        answer_dialog(page, "Send")
        expect(page.get_by_text("Added that to the task")).to_be_visible()
        press(page, "Start now later")
        assert "And a test" in workers.prompt("later")


def test_the_demo_in_the_browser(world, browser):
    demo = world.start("woodlot", "demo", "--web")
    link = next(found[0] for line in demo.stdout if (found := re.search(r"http\S+#pair=\S+", line)))
    page = browser.new_page()
    page.goto(link)
    expect(page.get_by_text("waits for prices to land")).to_be_visible()
    press(page, "Review hours")
    press(page, "Send back")
    page.get_by_label("What should change?").fill("We close at 18:00")
    answer_dialog(page, "Send")
    page.get_by_role("link", name="woodlot").click()
    expect(page).to_have_title("(3) woodlot")
    press(page, "Review hours")
    expect(page.locator(".diff")).to_contain_text("18:00")
    demo.terminate()
    assert demo.wait(60) == 0 and not world.fleet.exists() and list(world.scratch.iterdir()) == []


def test_a_reworded_message_survives_a_reload_and_gives_way_to_one_that_was_approved(project, browser):
    login = project.in_review("login", {"a.py": "x = 1\n"})
    proposed, web = login.request()["message"].strip(), Web(project)
    with paired_page(browser, web) as page:
        page.goto(f"{web.url}/review?name=login")
        press(page, "Edit the commit message")
        page.get_by_role("textbox", name="Commit message").fill("In my words")
        answer_dialog(page, "Save")
        expect(page.locator(".overview")).to_contain_text("In my words")
        page.reload()
        expect(page.locator(".overview")).to_contain_text("In my words")

        project.woodlot("approve", "login", "--request", login.request()["request"])
        press(page, "Merge")
        expect(page.get_by_role("dialog")).to_contain_text(proposed)
        expect(page.get_by_text("In my words")).to_have_count(0)


@pytest.mark.thorough
def test_a_review_names_its_repository_and_a_replaced_message_and_leads_to_no_other_repository(
    project, world, browser
):
    world.project("blog").in_review("post", {"post.md": "hello\n"})
    login = project.in_review("login", {"a.py": "x = 1\n"})
    login.request()
    login.woodlot("revise", "-m", "Shorter")
    login.woodlot("ready", "-m", "Address review comments")
    with paired_page(browser, Web(project)) as page:
        press(page, "Review login")
        expect(page.locator(".review .title").first).to_contain_text("in shop")
        expect(page.locator(".overview")).to_contain_text("The files are the same as at your last review")
        expect(page.locator(".overview")).to_contain_text("ReplacedAdd login")
        press(page, "Approve")
        answer_dialog(page, "Approve")
        page.get_by_role("heading", name="Inbox").wait_for()


def test_a_conflict_is_said_before_an_approval_and_an_update_sends_it_back(project, browser):
    login, web = project.in_review("login", {"a.py": "x = 1\n"}), Web(project)
    project.commit({"a.py": "x = 2\n"})
    with paired_page(browser, web, "phone") as page:
        press(page, "Review login")
        press(page, "Approve and merge")
        expect(page.get_by_role("dialog")).to_contain_text("It conflicts with main")
        answer_dialog(page, "Cancel")
        page.get_by_role("button", name="Update it").click()
        expect(page.get_by_role("dialog", name="Updating login")).to_contain_text("conflicts to resolve")
        answer_dialog(page, "Close")
        expect(page.get_by_role("button", name="See the feature")).to_be_visible()
        assert "<<<<<<<" in login.read("a.py")


def cut_off(route):
    route.fulfill(body='[{"path": ')


def test_a_broken_line_is_said_and_leaves_the_screen_truthful(project, browser):
    project.in_review("login", {"a.py": "x = 1\n"})
    web = Web(project)
    with paired_page(browser, web) as page:
        page.route("**/api/files?*", cut_off, times=1)
        page.goto(f"{web.url}/review?name=login")
        press(page, "Try again")
        expect(page.locator(".cell", has_text="x = 1")).to_be_visible()

        page.route("**/api/files?*", cut_off, times=1)
        press(page, "Ignore whitespace")
        answer_dialog(page, "Close")
        project.woodlot("comment", "login", "a.py:1", "Draws it again")
        expect(page.get_by_role("article")).to_be_visible()
        expect(page.get_by_role("button", name="Ignore whitespace")).to_have_attribute(
            "aria-pressed", "false"
        )


def test_hidden_tabs_keep_count_and_leave_the_browsers_connections_free(project, browser):
    login, web = project.new("login", {"a.py": "x = 1\n"}), Web(project)
    with paired_page(browser, web) as page:
        for _ in range(7):
            tab = page.context.new_page()
            tab.add_init_script('Object.defineProperty(document, "hidden", {value: true})')
            tab.goto(web.url)
            expect(tab.locator(".card")).to_have_count(1)
        login.woodlot("ready")
        expect(tab).to_have_title("(1) woodlot")
        expect(tab.locator("#offline")).to_be_hidden()


@pytest.mark.thorough
def test_the_check_aheads_result_arrives_while_you_read_and_a_flaky_one_lands_only_anyway(
    project, world, browser
):
    login = feature_with_flaky_check(project)
    with paired_page(browser, Web(project)) as page:
        press(page, "Review login")
        expect(page.get_by_text("checks running")).to_be_visible()
        (world.home / "go").touch()
        expect(page.get_by_text("checks flaky")).to_be_visible()
        expect(page.locator(".overview")).to_contain_text("test_a.py::test_b failed in a fresh checkout")
        press(page, "Approve")
        expect(page.get_by_role("dialog")).to_contain_text("Checks flaky")
        answer_dialog(page, "Approve")
        press(page, "Merge anyway login")
        answer_dialog(page, "Merge")
        expect(page.get_by_role("button", name="Clean up login")).to_be_visible()
    assert login.record["landing"]["flaky"]


@pytest.mark.thorough
def test_evidence_comes_first_leads_to_its_line_and_goes_to_the_agent(project, browser):
    shop(project)
    tax = project.new("tax", {"prices.py": PRICES + TAX, "shot.png": PIXEL, "run.log": MARKUP})
    tax.woodlot("ready", "--attach", "shot.png", "--attach", "run.log")
    web = Web(project)
    with paired_page(browser, web, "phone") as page:
        expect(page.get_by_text("1 finding")).to_be_visible(timeout=60_000)
        press(page, "Review tax")
        expect(page.locator(".overview dt").first).to_have_text("Evidence")
        expect(page.locator(".attachment pre")).to_have_text(MARKUP)
        expect(page.get_by_role("img", name="shot.png")).to_have_js_property("naturalWidth", 1)
        fits_a_phone(page)

        press(page, "Show")
        expect(page.locator(".row.here")).to_contain_text("○+    return price * 120")
        expect(page.get_by_title("No test ran this line")).to_have_count(1)
        page.keyboard.press("y")
        expect(page.get_by_role("button", name="Send back (1)")).to_be_visible()


@pytest.mark.thorough
def test_the_inbox_opens_with_the_news_and_a_report_is_approved_and_a_landing_reverted(project, browser):
    workers = Workers(project)
    workers.spawn("login", "A task")
    workers.submitted("login").approve()
    project.woodlot("merge", "login")
    project.new("audit").woodlot("ready", "--report", "The cache is slow.")
    with paired_page(browser, Web(project)) as page:
        expect(page.locator(".news")).to_contain_text("1 landed")
        press(page, "Details")
        expect(page.locator(".news")).to_contain_text("login: landed as")
        press(page, "Mark as read")
        expect(page.locator(".news")).to_have_count(0)
        assert project.json("history", "--unseen") == []

        press(page, "Review audit")
        expect(page.get_by_text("The cache is slow.").first).to_be_visible()
        press(page, "Approve")
        answer_dialog(page, "Approve")
        project.feature("audit").wait_for(state="done")

        page.get_by_role("link", name="login").first.click()
        page.get_by_role("button", name="Revert").click()
        expect(page.get_by_role("dialog")).to_contain_text("That changes login.txt")
        page.get_by_label("Why?").fill("Bad")
        answer_dialog(page, "Revert")
        until(lambda: not project.has("login.txt"))
