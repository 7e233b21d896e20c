"""The web page, and the HTTP API behind it. This front end proves who is calling, and has no rules of its own.

`server.Server` listens, and serves the application of `app.Site`. Each request first passes `request_checks`: the
host name, the origin and the browser's token. A call to the API is then looked up in `app.ROUTES`, which joins the
routes of `fleet_api`, `review_api` and `diff_api`. `routes.call_route` checks its arguments and runs it: in a thread
or, if it is slow, in a `worker` process. `inbox` supplies the stream of updates that keeps open pages current.

The page itself is plain JavaScript in `page/`, and starts in `main.js`.

This package may use `operations` and all below it.
"""
