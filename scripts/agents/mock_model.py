"""A scripted model server for the real agent CLIs, on loopback.

It speaks Anthropic Messages, OpenAI Responses and Chat Completions. The newest user text picks the reply:

    mock:slow N         stream text for N seconds
    mock:run COMMAND    call the CLI's shell tool
    mock:ask COMMAND    the same, asking to leave the sandbox where the tool allows it
    mock:read FILE      call OpenCode's tool that reads a file
    mock:mcp TOOL JSON  call one of daicho's MCP tools
    mock:agent TEXT     start a subagent with that prompt
    anything else       the order of the first reflex that matches, or "Done."
"""

import itertools
import json
import re
import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
SHELL_TOOLS = ("Bash", "bash", "exec_command", "shell_command")
# How many of each reply's writes go to Anthropic's one-hour cache.
HOUR_WRITES = 100
AGENT_TOOLS = ("Agent", "Task", "task", "spawn_agent")


@dataclass
class Request:
    """One request of the main conversation. Side requests, such as for a title, offer no shell tool."""

    model: str
    fresh: str
    results: str
    whole: str
    aborted: bool = False


@dataclass
class Tokens:
    """What one reply is said to have taken. `input` leaves out cached tokens."""

    input: int
    output: int
    cache_read: int
    cache_write: int
    is_side_request: bool = False


@dataclass
class Call:
    name: str
    arguments: str
    namespace: str | None = None


def texts(content: Any) -> list[str]:
    if isinstance(content, str):
        return [content]
    return [part["text"] for part in content or [] if isinstance(part, dict) and "text" in part]


def since_last_reply(body: Json) -> tuple[str, str]:
    """The texts and the tool results that have come since the model last spoke."""
    fresh: list[str] = []
    results: list[str] = []
    begun = False
    for item in body.get("messages") or body.get("input") or []:
        role, kind, content = item.get("role"), item.get("type"), item.get("content")
        begun = begun or role == "user"
        if role == "assistant" or kind == "function_call":
            fresh, results = [], []
        elif role == "tool" or kind == "function_call_output":
            results += texts(item.get("output", content))
        elif begun and role:
            fresh += texts(content)
            for part in content if isinstance(content, list) else []:
                results += texts(part.get("content")) if part.get("type") == "tool_result" else []
    return "\n".join(fresh), "\n".join(results)


def tools_of(body: Json) -> dict[tuple[str | None, str], Json]:
    """The parameters of each tool on offer, by namespace and name."""
    offered = [
        *(body.get("tools") or []),
        *(tool for item in body.get("input") or [] for tool in item.get("tools") or []),
    ]
    pending: list[tuple[str | None, Json]] = [(None, tool) for tool in offered]
    found = {}
    for namespace, tool in pending:
        spec = tool.get("function", tool)
        pending += [(spec.get("name"), inner) for inner in spec.get("tools") or []]
        found[namespace, spec.get("name") or spec["type"]] = spec.get("input_schema") or spec.get("parameters") or {}
    return found


def shell_call(name: str, schema: Json, command: str, escalate: bool) -> Call:
    fields = schema.get("properties", {})
    arguments: Json = {"cmd" if "cmd" in fields else "command": command}
    arguments |= {key: value for key, value in (("description", "Run"), ("yield_time_ms", 30000)) if key in fields}
    if escalate and "sandbox_permissions" in fields:
        arguments |= {"sandbox_permissions": "require_escalated", "justification": "May I run this command?"}
    return Call(name, json.dumps(arguments))


def agent_call(key: tuple[str | None, str], schema: Json, prompt: str) -> Call:
    known = {"prompt": prompt, "message": prompt, "agent_type": "general-purpose", "run_in_background": False}
    known["subagent_type"] = "general"
    fields, required = schema.get("properties", {}), schema.get("required", [])
    wanted = [name for name in fields if name in (*required, "prompt", "message", "run_in_background")]
    arguments = {name: known.get(name, "helper") for name in wanted}
    return Call(key[1], json.dumps(arguments), key[0])


def slow_text(seconds: int) -> Iterator[str]:
    for line in range(seconds * 2):
        yield f"Line {line + 1} of a long answer.\n\n"
        time.sleep(0.5)


class Model(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.ids = itertools.count(1)
        self.requests: list[Request] = []
        self.served: list[Tokens] = []
        # How many of each reply's output tokens are said to be reasoning, in OpenAI's formats.
        self.reasoning = 0
        self.reflexes: list[tuple[str, str]] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def order_for(self, text: str) -> tuple[str, str]:
        matches = ((re.search(pattern, text), order) for pattern, order in self.reflexes)
        reflex = next((match.expand(order) for match, order in matches if match), "")
        orders = re.findall(r"mock:(\w+) ?([^\n]*)", f"{reflex}\n{text}")
        return orders[-1] if orders else ("", "")


class Handler(BaseHTTPRequestHandler):
    server: Model

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def send_json(self, status: int, value: Json) -> None:
        data = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def do_GET(self) -> None:
        self.send_json(404, {"error": {"type": "not_found_error", "message": "not served"}})

    do_HEAD = do_GET

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        streams = {
            "messages": self.stream_messages,
            "responses": self.stream_responses,
            "completions": self.stream_chat,
        }
        endpoint = self.path.split("?")[0].rsplit("/", 1)[-1]
        if endpoint not in streams:
            return self.do_GET()
        body, self.number = json.loads(raw), next(self.server.ids)
        tools = tools_of(body)
        shell = next((key for key in tools if key[1] in SHELL_TOOLS), None)
        # No two replies take the same, so that one that is counted twice cannot make up for one that is missed.
        written = 300 + self.number if endpoint == "messages" else 0
        self.tokens = Tokens(100 + 7 * self.number, 5 + self.number, 2000 + 3 * self.number, written, not shell)
        self.server.served.append(self.tokens)
        if endpoint == "messages" and not body.get("stream"):
            reply = {"content": [{"type": "text", "text": "Done."}], "stop_reason": "end_turn"}
            return self.send_json(200, self.message(body["model"]) | reply)
        request = Request(body["model"], *since_last_reply(body), whole=raw.decode())
        verb, argument = self.server.order_for(request.fresh) if shell and not request.results else ("", "")
        call = None
        if shell:
            self.server.requests.append(request)
        if shell and verb in ("run", "ask"):
            call = shell_call(shell[1], tools[shell], argument, verb == "ask")
        elif verb == "read":
            call = Call("read", json.dumps({"filePath": argument}))
        elif verb == "agent":
            call = next((agent_call(key, tools[key], argument) for key in tools if key[1] in AGENT_TOOLS), None)
        elif verb == "mcp":
            wanted, arguments = argument.split(" ", 1)
            ours = (key for key in tools if "daicho" in f"{key[0]}{key[1]}" and key[1].endswith(wanted))
            call = next((Call(name, arguments, namespace) for namespace, name in ours), None)
        try:
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            streams[endpoint](request.model, slow_text(int(argument.split()[0])) if verb == "slow" else ["Done."], call)
        except ConnectionError:
            request.aborted = True

    def event(self, kind: str, **fields: Any) -> None:
        self.wfile.write(f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode())

    def message(self, model: str) -> Json:
        usage = {
            "input_tokens": self.tokens.input,
            "output_tokens": 1,
            "cache_read_input_tokens": self.tokens.cache_read,
            "cache_creation_input_tokens": self.tokens.cache_write,
            "cache_creation": {
                "ephemeral_5m_input_tokens": self.tokens.cache_write - HOUR_WRITES,
                "ephemeral_1h_input_tokens": HOUR_WRITES,
            },
        }
        return {"id": f"msg_{self.number}", "type": "message", "role": "assistant", "model": model, "usage": usage}

    def stream_messages(self, model: str, chunks: Iterable[str], call: Call | None) -> None:
        self.event("message_start", message=self.message(model) | {"content": [], "stop_reason": None})
        block: Json = {"type": "text", "text": ""}
        deltas: Iterable[Json] = ({"type": "text_delta", "text": chunk} for chunk in chunks)
        if call:
            block = {"type": "tool_use", "id": f"toolu_{self.number}", "name": call.name, "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": call.arguments}]
        self.event("content_block_start", index=0, content_block=block)
        for delta in deltas:
            self.event("content_block_delta", index=0, delta=delta)
        self.event("content_block_stop", index=0)
        stop = {"stop_reason": "tool_use" if call else "end_turn"}
        self.event("message_delta", delta=stop, usage={"output_tokens": self.tokens.output})
        self.event("message_stop")

    def openai_usage(self, input_key: str, output_key: str) -> Json:
        """Its input includes the cached tokens."""
        whole, output = self.tokens.input + self.tokens.cache_read, self.tokens.output
        details = {"cached_tokens": self.tokens.cache_read}
        usage = {input_key: whole, f"{input_key}_details": details, output_key: output, "total_tokens": whole + output}
        reasoning = self.server.reasoning
        return usage | ({f"{output_key}_details": {"reasoning_tokens": reasoning}} if reasoning else {})

    def stream_responses(self, model: str, chunks: Iterable[str], call: Call | None) -> None:
        self.event("response.created", response={"id": f"resp_{self.number}", "model": model})
        item: Json = {"type": "message", "id": f"msg_{self.number}", "role": "assistant", "content": []}
        if call:
            item = {"type": "function_call", "id": f"fc_{self.number}", "call_id": f"call_{self.number}"}
            item |= {key: value for key, value in vars(call).items() if value}
        else:
            self.event("response.output_item.added", output_index=0, item=item)
            text = ""
            for chunk in chunks:
                text += chunk
                self.event(
                    "response.output_text.delta", item_id=item["id"], output_index=0, content_index=0, delta=chunk
                )
            item["content"] = [{"type": "output_text", "text": text}]
        self.event("response.output_item.done", output_index=0, item=item)
        usage = self.openai_usage("input_tokens", "output_tokens")
        self.event("response.completed", response={"id": f"resp_{self.number}", "usage": usage})

    def stream_chat(self, model: str, chunks: Iterable[str], call: Call | None) -> None:
        def send(delta: Json, finish: str | None = None, **extra: Any) -> None:
            chunk = {"id": f"chat-{self.number}", "object": "chat.completion.chunk", "created": 0, "model": model}
            choices = [{"index": 0, "delta": delta, "finish_reason": finish}]
            self.wfile.write(f"data: {json.dumps(chunk | extra | {'choices': choices})}\n\n".encode())

        if call:
            function = {"name": call.name, "arguments": call.arguments}
            calls = [{"index": 0, "id": f"call_{self.number}", "type": "function", "function": function}]
            send({"role": "assistant", "tool_calls": calls})
        else:
            for chunk in chunks:
                send({"role": "assistant", "content": chunk})
        send({}, "tool_calls" if call else "stop", usage=self.openai_usage("prompt_tokens", "completion_tokens"))
        self.wfile.write(b"data: [DONE]\n\n")
