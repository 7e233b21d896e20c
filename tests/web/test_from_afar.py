"""The page through an ssh tunnel and a proxy, on a phone that sleeps, and with a forge and a host behind it."""

import http.client
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from support.pages import answer_dialog, button, press, tap_line
from support.ports import free_port
from support.waiting import until
from support.web import Web, paired_page
from support.workers import Workers
from woodlot.system.ports import accepts_connections


class ReverseProxy(BaseHTTPRequestHandler):
    """Passes requests on under the server's own host name, as `tailscale serve` and nginx can."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        del self.headers["Host"]
        upstream = http.client.HTTPConnection("127.0.0.1", self.server.upstream_port)
        try:
            upstream.request(self.command, self.path, body, dict(self.headers))
            response = upstream.getresponse()
        except OSError:
            self.send_error(502)
            return

        self.send_response(response.status)
        for name, value in response.getheaders():
            if name != "transfer-encoding":
                self.send_header(name, value)
        self.end_headers()
        with suppress(OSError, http.client.HTTPException):
            while data := response.read1():
                self.wfile.write(data)

    do_POST = do_GET

    def log_message(self, *_):
        """Log nothing."""


@pytest.mark.thorough
def test_behind_a_proxy_a_phone_sleeps_types_above_its_keyboard_and_outlives_its_token(
    project, world, browser
):
    login = project.new("login", {"form.py": "".join(f"line_{number}\n" for number in range(60))})
    proxy = ThreadingHTTPServer(("127.0.0.1", 0), ReverseProxy)
    proxy.daemon_threads = True
    address = f"localhost:{proxy.server_port}"
    (world.fleet / "config.toml").write_text(f'web_url = "http://{address}"\n')
    web = Web(project)
    proxy.upstream_port = web.port
    threading.Thread(target=proxy.serve_forever, daemon=True).start()
    web.url = f"http://{address}"

    with proxy, paired_page(browser, web, "phone") as page:
        assert address in page.url  # the link is what the QR code holds
        page.context.set_offline(True)
        login.woodlot("ready")
        page.context.set_offline(False)
        press(page, "Review login")

        tap_line(page, "line_40")
        press(page, "Comment")
        page.set_viewport_size({"width": 390, "height": 440})  # as the on-screen keyboard leaves it
        page.keyboard.type("Typed with a thumb")
        expect(page.get_by_role("textbox")).to_be_in_viewport()
        # This comes last, as Playwright may scroll the box out of view for it.
        button(page, "Add comment").click(trial=True)

        tokens = world.fleet / "web-tokens.json"
        tokens.write_text(json.dumps(dict.fromkeys(json.loads(tokens.read_text()), 1.0)))
        expect(page.get_by_text("no longer paired")).to_be_visible()
        page.get_by_label("Code").fill(web.another_code()["pairing"])
        page.keyboard.press("Enter")
        expect(page.get_by_role("textbox")).to_have_value("Typed with a thumb")

        web.stop()
        press(page, "Add comment")  # which the proxy answers with a page of its own
        expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
        proxy.shutdown()


@pytest.mark.thorough
def test_through_an_ssh_tunnel_a_task_is_started_on_a_host_reviewed_and_merged(
    controller, project, world, browser
):
    tunnel_port = free_port()
    web = Web(project, "--allow-host", f"127.0.0.1:{tunnel_port}")
    world.start("ssh", "-N", "-L", f"127.0.0.1:{tunnel_port}:127.0.0.1:{web.port}", "box")
    until(lambda: accepts_connections(tunnel_port))
    link = web.another_code()["link"].replace(str(web.port), str(tunnel_port), 1)
    project.configure(
        agent="writer", agents={"writer": {"command": ["sh", "-c", "echo x > form.py; woodlot ready"]}}
    )

    page = browser.new_page()
    page.goto(link)
    page.get_by_role("link", name="New task").click()
    page.get_by_label("What should the agent do?").fill("Add login")
    page.get_by_role("combobox", name="Host").select_option("box")
    press(page, "Start")
    expect(page.locator(".cards .when")).to_contain_text("on box")
    page.get_by_role("button", name="Review add-login").click(timeout=60_000)
    press(page, "Approve and merge")
    answer_dialog(page, "Approve and merge")
    until(lambda: page.wait_for_timeout(100) or project.has("form.py"))


@pytest.mark.thorough
def test_an_issue_becomes_a_pull_request(project, github, browser):
    project.configure(land="pr")
    project.git("push", "-q", "origin", "main")
    Workers(project, agent="worker")
    number, _ = github.add_issue("Slow search")

    with paired_page(browser, Web(project)) as page:
        page.get_by_role("link", name="New task").click()
        page.get_by_label("What should the agent do?").fill(f"#{number}")
        page.keyboard.press("Control+Enter")
        page.get_by_role("button", name="Review").click()
        press(page, "Approve and open PR")
        answer_dialog(page, "Approve and open PR")
        page.get_by_role("heading", name="Inbox").wait_for()
        page.locator(".cards .name").click()
        expect(page.get_by_role("link", name="Pull request #1")).to_be_visible()
        github.enqueue()
        project.woodlot("sync")
        expect(page.get_by_role("link", name="Pull request #1, in the merge queue")).to_be_visible()
    assert f"#{number}" in github.pull(1)["body"] or f"/{number}" in github.pull(1)["body"]
