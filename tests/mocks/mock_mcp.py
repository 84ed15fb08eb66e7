#!/usr/bin/env python3
"""An MCP server on stdio. Its one tool, "pick", opens a form that asks for a colour, and returns the answer."""

import json
import sys
from typing import Any

Json = dict[str, Any]

TOOL: Json = {
    "name": "pick",
    "description": "Ask the user for a colour",
    "inputSchema": {"type": "object", "properties": {}},
    "annotations": {"readOnlyHint": True},
}
FORM: Json = {
    "message": "Which colour?",
    "requestedSchema": {"type": "object", "properties": {"colour": {"type": "string"}}, "required": ["colour"]},
}


def send(**message: object) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def main() -> None:
    open_call = None
    for line in sys.stdin:
        message = json.loads(line)
        if "id" not in message:
            continue
        match message.get("method"):
            case "initialize":
                version = message["params"]["protocolVersion"]
                server = {"name": "mock", "version": "1"}
                result = {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": server}
                send(id=message["id"], result=result)
            case "tools/list":
                send(id=message["id"], result={"tools": [TOOL]})
            case "tools/call":
                open_call = message["id"]
                send(id="form", method="elicitation/create", params=FORM)
            case None:
                colour = (message.get("result", {}).get("content") or {}).get("colour", "nothing")
                send(id=open_call, result={"content": [{"type": "text", "text": f"picked {colour}"}]})
            case _:
                send(id=message["id"], error={"code": -32601, "message": "no such method"})


if __name__ == "__main__":
    main()
