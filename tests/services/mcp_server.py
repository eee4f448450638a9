"""This is a small MCP server, without the SDK so that it starts at once."""

import json
import os
import subprocess
import sys

TOOLS = ("echo", "environment", "fail", "hang", "crash", "spawn", "odd name")


def reply_to(request):
    reply, params = {"jsonrpc": "2.0", "id": request["id"]}, request.get("params", {})
    if request["method"] == "initialize":
        about = {"serverInfo": {"name": "shop", "version": "1"}, "capabilities": {"tools": {}}}
        return reply | {"result": about | {"protocolVersion": "2025-06-18"}}
    if request["method"] == "tools/list":
        return reply | {"result": {"tools": [{"name": n, "inputSchema": {"type": "object"}} for n in TOOLS]}}
    if request["method"] != "tools/call":
        return reply | {"error": {"code": -32601, "message": "No such method"}}
    name, value = params["name"], params.get("arguments")
    if name == "hang":
        return None
    if name == "crash":
        sys.exit(1)
    if name == "environment":
        value = dict(os.environ)
    if name == "spawn":
        value = [os.getpid(), subprocess.Popen(["sleep", "60"]).pid]
    return reply | {
        "result": {"content": [{"type": "text", "text": json.dumps(value)}], "isError": name == "fail"}
    }


if __name__ == "__main__":
    print("A banner, which is not JSON.", flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request and (reply := reply_to(request)):
            print(json.dumps(reply), flush=True)
