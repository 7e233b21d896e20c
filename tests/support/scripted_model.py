"""A model on loopback that plays back a script, in the wire format of each real client."""

import itertools
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_serial = itertools.count(1)


@dataclass
class Call:
    tool: str
    input: dict
    id: str = field(default_factory=lambda: f"call_{next(_serial)}")


@dataclass
class Failure:
    """Answers every request with this HTTP status, until another script is cued."""

    status: int


def bash(command):
    return Call("Bash", {"command": command})


def write(path, content):
    return Call("Write", {"file_path": str(path), "content": content})


class ScriptedModel(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.turns = []  # the requests of the agents' main loops
        self._scripts = {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def cue(self, *steps):
        """Returns a word to put in a prompt. A step is a Call, a Failure, a reply, or a function giving one."""
        word = f"cue-{next(_serial)}-cue"
        self._scripts[word] = list(steps)
        return word

    def extend(self, word, *steps):
        self._scripts[word] += steps

    def next_step(self, request):
        if not request.get("tools"):
            return "A title"
        self.turns.append(request)
        cues = re.findall(r"cue-\d+-cue", "\n".join(_strings(_from_user(request))))
        script = self._scripts[cues[-1]] if cues else []
        if not script:
            return "Finished."
        step = script[0] if isinstance(script[0], Failure) else script.pop(0)
        return step() if callable(step) else step

    def heard(self, text):
        """How often the newest request that has `text` has it."""
        counts = (sum(string.count(text) for string in _strings(turn)) for turn in reversed(self.turns))
        return next(filter(None, counts), 0)

    def result_of(self, call):
        """What the client reported back for a call, or None if it has not yet."""
        for turn in reversed(self.turns):
            for message in _from_user(turn):
                for block in message["content"] if isinstance(message["content"], list) else []:
                    if block.get("tool_use_id") == call.id:
                        return "\n".join(_strings(block["content"])) or "(nothing)"
        return None

    def handle_error(self, request, client_address):
        """A client that is stopped hangs up in mid-reply."""


def _from_user(request):
    return [message for message in request["messages"] if message["role"] != "assistant"]


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _anthropic_stream(step):
    if isinstance(step, Call):
        block = {"type": "tool_use", "id": step.id, "name": step.tool, "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(step.input)}, "tool_use"
    else:
        block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}, "end_turn"
    usage = {"input_tokens": 100, "output_tokens": 1}
    message = {
        "id": f"msg_{next(_serial)}",
        "role": "assistant",
        "model": "scripted",
        "content": [],
        "usage": usage,
    }
    return [
        {"type": "message_start", "message": {"type": "message", **message}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 20}},
        {"type": "message_stop"},
    ]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if not self.path.partition("?")[0].endswith("/messages"):
            return self._reply(404, "application/json", "{}")
        step = self.server.next_step(request)
        if isinstance(step, Failure):
            error = {"type": "error", "error": {"type": "api_error", "message": "scripted failure"}}
            return self._reply(step.status, "application/json", json.dumps(error))
        events = (
            f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in _anthropic_stream(step)
        )
        return self._reply(200, "text/event-stream", "".join(events))

    def _reply(self, status, kind, body):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        """Quiet."""
