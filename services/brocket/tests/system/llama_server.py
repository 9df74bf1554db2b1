#!/usr/bin/env python3
"""A stand-in for llama-server. It says how it was started, and fails as the model file tells it to."""

import argparse
import json
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

TRAINED_WINDOW = 4096

parser = argparse.ArgumentParser()
parser.add_argument("--model", type=Path)
parser.add_argument("--host")
parser.add_argument("--port", type=int)
parser.add_argument("--ctx-size", type=int)
options = parser.parse_known_args()[0]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        settings = {"n_ctx": min(options.ctx_size, TRAINED_WINDOW)}
        self.answer(
            {
                "default_generation_settings": settings,
                "chat_template": "{{ enable_thinking }}",
            }
        )

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        message = {"role": "assistant", "content": f"I am {options.model.name}."}
        self.answer({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})

    def answer(self, body: object) -> None:
        allowed = self.headers["Authorization"] == f"Bearer {os.environ['LLAMA_API_KEY']}"
        self.send_response(200 if allowed else 401)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body if allowed else {"error": {"message": "Invalid API Key"}}).encode())


with (Path(os.environ["HOME"]) / "llama-starts.jsonl").open("a") as starts:
    start = {
        "pid": os.getpid(),
        "port": options.port,
        "arguments": sys.argv[1:],
        "environment": dict(os.environ),
    }
    starts.write(json.dumps(start) + "\n")
print(f"using the key {os.environ['LLAMA_API_KEY']}", flush=True)
if options.model.read_bytes().startswith(b"GGUF broken"):
    sys.exit("error loading model: <b>unknown</b> architecture")
ThreadingHTTPServer((options.host, options.port), Handler).serve_forever()
