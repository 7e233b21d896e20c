"""The web page, and the HTTP API behind it. This front end proves who is calling, and has no rules of its own.

`server.Server` listens, and serves the application of `app.Site`. Each request first passes `request_checks`: the
host name, the origin and the browser's token. A call to the API is then looked up in `all_routes`, which joins the
routes of `fleet_api`, `review_api`, `diff_api` and `page_api`. `routes.call_route` checks its arguments and runs it: in
a thread or, if it is slow, in a `worker` process. On the way, `rows` refuses a call about a feature that has changed
since it was shown, and `repeats` answers a repeated call with its first reply. `inbox` supplies the stream of updates
that keeps open pages current. `dev_proxy` lets a paired browser reach a feature's dev server, on another port.

The page itself is in `page/`, and starts in `main.js`. It is drawn with Preact, and needs no build.

This package may use `operations` and all below it.
"""
