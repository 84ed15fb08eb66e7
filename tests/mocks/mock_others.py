#!/usr/bin/env python3
"""Plays, on loopback, the services of OpenCode, GitHub Copilot CLI, Gemini CLI and pi.

It prints its port. Any credential is accepted, so give it only made-up ones. A GitHub token
gho_NAME is that of the user NAME. The latest prompt chooses the answer:

    run COMMAND      a call of the CLI's shell tool
    call TOOL JSON   a call of any tool
    fail STATUS      an error with that HTTP status
    stall            no answer for a minute
    anything else    "reply via CREDENTIAL"

A tool's result is answered with that result. /_mock/requests lists the model requests so far.
"""

import json
import re
import sys
import time
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]

REQUESTS: list[Json] = []
# The CLIs put notes of their own into prompts, between tags.
TAGGED = re.compile(r"<(\w+)>.*?</\1>", re.DOTALL)


@dataclass
class Asked:
    """A model request, in terms that both APIs have."""

    shell_tool: str
    has_tools: bool
    prompts: list[str] = field(default_factory=list)
    images: int = 0
    # Set if the request ends in one.
    tool_result: str | None = None

    def add_prompt(self, parts: list[Json]) -> None:
        self.images += sum(1 for part in parts if "image_url" in part or "inlineData" in part)
        for part in parts:
            text = TAGGED.sub("", part.get("text", "")).strip()
            if text:
                self.prompts.append(text)
                self.tool_result = None


def from_chat(body: Json) -> Asked:
    asked = Asked("bash", bool(body.get("tools")))
    for message in body["messages"]:
        content = message.get("content") or ""
        if message["role"] == "tool":
            asked.tool_result = content if isinstance(content, str) else json.dumps(content)
        elif message["role"] == "user":
            asked.add_prompt([{"text": content}] if isinstance(content, str) else content)
    return asked


def from_gemini(body: Json) -> Asked:
    asked = Asked("run_shell_command", bool(body.get("tools")))
    for content in body["contents"]:
        results = [part["functionResponse"] for part in content["parts"] if "functionResponse" in part]
        if results:
            asked.tool_result = "\n".join(map(str, results[0]["response"].values()))
        if content["role"] == "user":
            asked.add_prompt(content["parts"])
    return asked


def github(path: str, token: str, port: int) -> Json | None:
    user = {"login": token.removeprefix("gho_"), "id": 1}
    if path == "/user":
        return user
    if path == "/copilot_internal/user":
        allowance = {"unlimited": False, "entitlement": 200, "remaining": 120, "percent_remaining": 60}
        return user | {
            "chat_enabled": True,
            "copilot_plan": "individual",
            "endpoints": {"api": f"http://127.0.0.1:{port}"},
            "quota_snapshots": {"premium_interactions": allowance},
        }
    if path == "/models":
        abilities = {
            "type": "chat",
            "family": "gpt-5-mini",
            "limits": {"max_prompt_tokens": 100_000, "max_context_window_tokens": 110_000},
            "supports": dict.fromkeys(["streaming", "tool_calls", "vision"], True),
        }
        model = {"id": "gpt-5-mini", "name": "Mock", "model_picker_enabled": True, "capabilities": abilities}
        return {"data": [model | {"supported_endpoints": ["/chat/completions"], "policy": {"state": "enabled"}}]}
    return None


def as_chat(answer: str | Json, is_streamed: bool) -> Json:
    message: Json = {"role": "assistant", "content": answer}
    if isinstance(answer, dict):
        function = {"name": answer["name"], "arguments": json.dumps(answer["args"])}
        call = {"index": 0, "id": f"call_{uuid.uuid4().hex}", "type": "function", "function": function}
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
    reason = "tool_calls" if "tool_calls" in message else "stop"
    return {
        "id": str(uuid.uuid4()),
        "object": "chat.completion.chunk" if is_streamed else "chat.completion",
        "created": int(time.time()),
        "model": "gpt-5-mini",
        "choices": [{"index": 0, "delta" if is_streamed else "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": 9, "completion_tokens": 3, "total_tokens": 12},
    }


def as_gemini(answer: str | Json) -> Json:
    part = {"text": answer} if isinstance(answer, str) else {"functionCall": answer}
    return {"candidates": [{"finishReason": "STOP", "content": {"role": "model", "parts": [part]}}]}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass

    def respond(self, status: int, value: object) -> None:
        self.write(status, "application/json", json.dumps(value))

    def write(self, status: int, kind: str, text: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def answer(self, asked: Asked, credential: str) -> str | Json | None:
        """The reply's text or a tool call. None if an error has been sent instead."""
        kind = "turn" if asked.has_tools else "side"
        REQUESTS.append({"kind": kind, "credential": credential, "prompts": asked.prompts, "images": asked.images})
        if not asked.has_tools:
            return "A title"
        if asked.tool_result is not None:
            return f"result: {asked.tool_result}"
        verb, _, rest = asked.prompts[-1].partition(" ")
        if verb == "run":
            return {"name": asked.shell_tool, "args": {"command": rest, "description": "A command"}}
        if verb == "call":
            name, _, arguments = rest.partition(" ")
            return {"name": name, "args": json.loads(arguments)}
        if verb == "fail":
            self.respond(int(rest), {"error": {"code": int(rest), "message": "the mock refuses"}})
            return None
        if verb == "stall":
            time.sleep(60)
        return f"reply via {credential}"

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        credential = self.headers.get("x-goog-api-key") or self.headers.get("Authorization", "").split(" ")[-1]
        path = self.path.split("?")[0]
        is_gemini = path.lower().endswith("generatecontent")
        if path == "/_mock/requests":
            return self.respond(200, REQUESTS)
        if not is_gemini and not path.endswith("/chat/completions"):
            found = github(path, credential, self.connection.getsockname()[1])
            return self.respond(404 if found is None else 200, found or {"message": "Not Found"})

        answer = self.answer(from_gemini(body) if is_gemini else from_chat(body), credential)
        if answer is None:
            return None
        is_streamed = ":stream" in path or bool(body.get("stream"))
        whole = as_gemini(answer) if is_gemini else as_chat(answer, is_streamed)
        if not is_streamed:
            return self.respond(200, whole)
        ending = "" if is_gemini else "data: [DONE]\n\n"
        return self.write(200, "text/event-stream", f"data: {json.dumps(whole)}\n\n{ending}")

    do_GET = do_POST


def main() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
