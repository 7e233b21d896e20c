"""Answering a repeated call with its first reply, so that a lost reply never makes anything happen twice."""

import json
from collections.abc import Mapping

from woodlot.model.checks.digest import digest
from woodlot.model.errors import BadInput, as_error
from woodlot.operations.core.fleet import Fleet
from woodlot.store.web_replies import SavedReply, reply_file
from woodlot.web.routes import Reply, Route, call_route, error_reply

KEY_HEADER = "idempotency-key"


def call_once(fleet: Fleet, route: Route, arguments: Mapping[str, object], key: str) -> Reply:
    """Run a route, unless a call with this key has been made already. Without a key, always run it.

    The reply is saved by the process that runs the route, so it is there even if the server ends meanwhile.
    """
    if not key:
        return call_route(fleet, route, arguments)

    call = digest(route.name, json.dumps(arguments, sort_keys=True))
    reply = None
    try:
        with reply_file(fleet.home, key) as file:
            saved = file.read_if_whole()
            if saved and saved.call != call:
                return error_reply(
                    BadInput("that key was used for another call", hint="give each call its own")
                )
            if saved:
                return Reply(saved.status, json.loads(saved.body))

            reply = call_route(fleet, route, arguments)
            file.write(SavedReply(call, reply.status, json.dumps(reply.body)))
            return reply
    except OSError as error:
        return reply or error_reply(as_error(error))  # a call that has run is not reported as failed
