"""An MCP server on stdio for the tests. It notes each start and call in the file that its first argument names."""

import json
import os
import subprocess
import sys
from typing import Any

LEDGER = sys.argv[1]
# It then speaks only protocol version 2026-07-28, which has no `initialize`.
MODERN = "modern" in sys.argv[2:]
# It then announces a change of its tools in place of listing them, and fails.
RESTLESS = "restless" in sys.argv[2:]
tools = ["count", "die", "grow", "hang", "huge"]
count = 0


def note(line: str) -> None:
    with open(LEDGER, "a") as ledger:
        ledger.write(line + "\n")


def send(**message: Any) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def call(name: str) -> str:
    global count
    if name == "die":
        sys.exit(f"The counter broke, using {os.environ.get('KEY')}.")
    if name == "grow":
        tools.append("grown")
        send(method="notifications/tools/list_changed")
    count += name == "count"
    return "x" * (17 << 20) if name == "huge" else str(count)


def answer(request: dict[str, Any]) -> None:
    method, params = request["method"], request.get("params", {})
    about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "counter", "version": "1"}}
    cached = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"} if MODERN else {}
    if method == "initialize" and not MODERN:
        send(id=request["id"], result={"protocolVersion": "2024-11-05", **about})
    elif method == "server/discover" and MODERN:
        send(id=request["id"], result={"supportedVersions": ["2026-07-28"], **about, **cached})
    elif method == "tools/list" and RESTLESS:
        send(method="notifications/tools/list_changed")
        print(f"Bad arguments: {sys.argv[3:]}", file=sys.stderr, flush=True)
        send(id=request["id"], error={"code": -32603, "message": "No tools"})
    elif method == "tools/list":
        listed = [{"name": name, "inputSchema": {"type": "object"}} for name in tools]
        send(id=request["id"], result={"tools": listed, **cached})
    elif method == "tools/call":
        note(params["name"])
        if params["name"] != "hang":
            send(id=request["id"], result={"content": [{"type": "text", "text": call(params["name"])}]})
    elif method == "notifications/cancelled":
        note("cancelled")
    elif "id" in request:
        send(id=request["id"], error={"code": -32601, "message": "No such method"})


# It holds the server's pipes and ignores SIGTERM, as a careless server's helper might.
script = "true" if RESTLESS else "trap '' TERM; exec sleep 300"
helper = subprocess.Popen(["sh", "-c", script], stdin=subprocess.DEVNULL)
note(f"started {helper.pid}")
print("A banner, which is no message.", flush=True)
for line in sys.stdin:
    answer(json.loads(line))
