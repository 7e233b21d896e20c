"""A feature's dev server is reached by a paired browser, and by nobody else."""

import http.client
import socket

import pytest
from playwright.sync_api import expect

from support.pages import answer_dialog, press
from support.waiting import until
from support.web import Web, paired_page

APP = """\
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

class App(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Upgrade"]:
            self.wfile.write(b"HTTP/1.1 101 Switching Protocols\\r\\nUpgrade: echo\\r\\n\\r\\n")
            return self.wfile.write(self.rfile.readline().upper())
        self.reply(f"<h1>The app</h1><pre>{self.headers}</pre>")

    def do_POST(self):
        self.reply(self.rfile.read(int(self.headers["Content-Length"])).decode())

    def reply(self, text):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(text.encode())

ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), App).serve_forever()
"""


def status_of(port, path, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    connection.request("GET", path, headers=headers)
    return connection.getresponse().status


@pytest.mark.thorough
def test_the_app_opens_on_another_origin_without_the_token_and_stops_when_it_lands(project, browser):
    project.configure(dev_command="python3 app.py")
    login = project.in_review("login", {"app.py": APP})
    own_port = project.lease_port("login")
    web = Web(project)

    with paired_page(browser, web, "phone") as page:
        press(page, "Review login")
        login.woodlot("dev")  # elsewhere, while the review is open
        with page.context.expect_page() as opening:
            press(page, "Open the app")
        app = opening.value
        expect(app.get_by_role("heading")).to_have_text("The app")

        token = page.evaluate("localStorage.token")
        [cookie] = page.context.cookies()
        seen_by_app = app.content() + app.evaluate(
            "JSON.stringify([localStorage, document.cookie, !!opener])"
        )
        assert token not in seen_by_app and cookie["value"] not in seen_by_app and "false]" in seen_by_app
        assert f"Host: localhost:{own_port}" in seen_by_app and app.evaluate("origin") != web.url
        assert (
            app.evaluate("fetch('/x', {method: 'POST', body: 'a body'}).then((reply) => reply.text())")
            == "a body"
        )
        call = f"fetch('{web.url}/api/list', {{credentials: 'include'}}).then(() => 'read', () => 'refused')"
        assert app.evaluate(call) == "refused"

        port = int(app.evaluate("location.port"))
        with_cookie = f"{cookie['name']}={cookie['value']}"
        assert status_of(port, "/") == status_of(port, "/", Cookie=f"{cookie['name']}=guess") == 403
        assert web.call("GET", "/api/list", Cookie=with_cookie).status == 401
        with socket.create_connection(("127.0.0.1", port)) as line, line.makefile("rb") as replies:
            line.sendall(f"GET / HTTP/1.1\r\nCookie: {with_cookie}\r\nUpgrade: echo\r\n\r\n".encode())
            assert b" 101 " in replies.readline()
            line.sendall(b"both ways\n")
            assert replies.read().endswith(b"BOTH WAYS\n")

        link = web.paired().post("dev-link", featureId=login.record["woodlotId"])
        assert [status_of(port, link["path"]) for _ in range(2)] == [303, 403]

        # Another feature's app, open at the same time, leaves this one's tab as it is.
        cart = project.new("cart", {"app.py": APP.replace("The app", "The cart")})
        project.lease_port("cart")
        cart.woodlot("dev")
        other = web.post("dev-link", featureId=cart.record["woodlotId"])
        page.context.new_page().goto(f"http://127.0.0.1:{other['port']}{other['path']}")
        app.reload()
        expect(app.get_by_role("heading")).to_have_text("The app")
        assert "woodlot-dev" not in app.content() and status_of(other["port"], "/", Cookie=with_cookie) == 403

        page.bring_to_front()
        press(page, "Approve and merge")
        answer_dialog(page, "Approve and merge")
        until(lambda: status_of(port, "/", Cookie=with_cookie) == 502)
        login.wait_for(state="merged", devUrl=None)

        project.woodlot("web", "--forget")
        assert status_of(port, "/", Cookie=with_cookie) == 403
