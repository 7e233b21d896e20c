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
    """A step in which the model calls a tool."""

    tool: str
    input: dict | str
    id: str = field(default_factory=lambda: f"call_{next(_serial)}")


@dataclass
class Failure:
    """A step that answers every request with this HTTP status, until another script is cued."""

    status: int
    message: str = "scripted failure"


def bash(command):
    return Call("Bash", {"command": command})


def write(path, content):
    return Call("Write", {"file_path": str(path), "content": content})


def question(*questions):
    """Return a call that asks the user questions, each given as its text followed by its options.

    A question whose text ends in "s?" takes several answers.
    """
    asked = [
        {
            "question": text,
            "header": text[:8],
            "options": [{"label": label, "description": f"Take {label}"} for label in labels],
            "multiSelect": text.endswith("s?"),
        }
        for text, *labels in questions
    ]
    return Call("AskUserQuestion", {"questions": asked})


class ScriptedModel(ThreadingHTTPServer):
    """An API server that answers a client with the next step of the script that its prompt names."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.turns = []  # the requests of the agents' main loops
        self._scripts = {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def cue(self, *steps):
        """Add a script, and return its cue: a word that starts the script when a prompt contains it.

        A step is a reply's text, a Call, a list of those, a Failure, or a function that returns a step.
        """
        word = f"cue-{next(_serial)}-cue"
        self._scripts[word] = list(steps)
        return word

    def extend(self, word, *steps):
        """Add steps to the end of the script with this cue."""
        self._scripts[word] += steps

    def replace(self, word, *steps):
        """Set the script of a cue, which may be any text that a prompt will have."""
        self._scripts[word] = list(steps)

    def next_step(self, request):
        """Return the answer to a request, from the script whose cue comes last in the conversation."""
        # Side requests, such as for a title, offer no tools or ask for a set format.
        if not request.get("tools") or request.get("text", {}).get("format"):
            return "A title"
        self.turns.append(request)

        any_cue = "|".join(
            map(re.escape, [*self._scripts, "cue-0-cue"])
        )  # an empty pattern would match anything
        user_text = "\n".join(_strings(_from_user(request)))
        cues = re.findall(any_cue, user_text)
        script = self._scripts[cues[-1]] if cues else []
        if not script:
            return "Finished."

        if isinstance(script[0], Failure):
            return script[0]
        step = script.pop(0)
        return step() if callable(step) else step

    def times_received(self, text):
        """Return how often `text` occurs in the newest request that has it, or 0 if none has."""
        for turn in reversed(self.turns):
            count = sum(string.count(text) for string in _strings(turn))
            if count:
                return count
        return 0

    def result_of(self, call):
        """Return what the client reported back for a call, or None if it has not yet."""
        for turn in reversed(self.turns):
            for result in _results(turn, call):
                return "\n".join(_strings(result)) or "(nothing)"
        return None

    def handle_error(self, request, client_address):
        """Ignore the error, since a client that is stopped hangs up in mid-reply."""


def _history(request):
    """Return a request's messages, in any client's format."""
    return request.get("messages") or request.get("input") or request.get("contents") or []


def _from_user(request):
    """Return the messages of a request that are not the model's own."""
    return [message for message in _history(request) if message.get("role") not in ("assistant", "model")]


def _results(request, call):
    """Yield each result of a tool call that a request holds, in any client's format."""
    for message in _from_user(request):
        blocks = message.get("content") or message.get("parts")
        if not isinstance(blocks, list):
            blocks = []
        for block in [message, *blocks]:
            block = block.get("functionResponse", block)
            ids = (block.get("tool_use_id"), block.get("call_id"), str(block.get("id")).rpartition("__")[2])
            result_keys = [key for key in ("content", "output", "response") if key in block]
            if call.id in ids and result_keys:
                yield block[result_keys[0]]


def _strings(value):
    """Yield every string inside a JSON value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)


def _anthropic_stream(step):
    usage = {"input_tokens": 100, "output_tokens": 1}
    message = {
        "id": f"msg_{next(_serial)}",
        "role": "assistant",
        "model": "scripted",
        "content": [],
        "usage": usage,
    }
    parts = step if isinstance(step, list) else [step]
    stop = "tool_use" if isinstance(parts[-1], Call) else "end_turn"
    return [
        {"type": "message_start", "message": {"type": "message", **message}},
        *(event for index, part in enumerate(parts) for event in _anthropic_block(index, part)),
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 20}},
        {"type": "message_stop"},
    ]


def _anthropic_block(index, part):
    if isinstance(part, Call):
        block = {"type": "tool_use", "id": part.id, "name": part.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(part.input)}
    else:
        block = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": part}
    return [
        {"type": "content_block_start", "index": index, "content_block": block},
        {"type": "content_block_delta", "index": index, "delta": delta},
        {"type": "content_block_stop", "index": index},
    ]


def _openai_stream(step):
    if not isinstance(step, Call):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step}]}
    elif isinstance(step.input, str):
        item = {"type": "custom_tool_call", "call_id": step.id, "name": step.tool, "input": step.input}
    else:
        item = {
            "type": "function_call",
            "call_id": step.id,
            "name": step.tool,
            "arguments": json.dumps(step.input),
        }
    response = {"id": f"resp_{next(_serial)}"}
    usage = {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response | {"usage": usage}},
    ]


def _gemini_stream(step):
    if isinstance(step, Call):
        part = {"functionCall": {"id": step.id, "name": step.tool, "args": step.input}}
    else:
        part = {"text": step}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120}
    return [
        {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": usage,
        }
    ]


_STREAMS = {
    "/messages": _anthropic_stream,
    "/responses": _openai_stream,
    ":streamGenerateContent": _gemini_stream,
}


def _stream_for(path):
    """Return the function that turns a step into the events of the API at this path, or None."""
    for ending, stream in _STREAMS.items():
        if path.endswith(ending):
            return stream
    return None


def _server_sent_event(event):
    data = f"data: {json.dumps(event)}\n\n"
    if "type" in event:
        return f"event: {event['type']}\n{data}"
    return data


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        path = self.path.partition("?")[0]
        if path.endswith(":generateContent"):  # Gemini's side questions, such as who speaks next
            return self._reply(200, "application/json", json.dumps(_gemini_stream("{}")[0]))

        stream = _stream_for(path)
        if stream is None:
            return self._reply(404, "application/json", "{}")
        step = self.server.next_step(request)
        if isinstance(step, Failure):
            error = {"type": "error", "error": {"type": "api_error", "message": step.message}}
            return self._reply(step.status, "application/json", json.dumps(error))
        events = [_server_sent_event(event) for event in stream(step)]
        return self._reply(200, "text/event-stream", "".join(events))

    def _reply(self, status, kind, body):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        """Log nothing."""
