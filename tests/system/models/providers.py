"""The scripted model behind four providers' protocols. Each refuses what its provider documents that it refuses."""

import json
import re
import uuid
from http.server import BaseHTTPRequestHandler

from goalgraph.testing import HttpFault, ScriptedModel
from goalgraph.testing.scripted_model import ModelCall

KEY = "test-key-0123456789"
REFUSAL = "I cannot help with that."
READ, CACHED, WRITTEN, REASONED = 1_000, 900, 2_050, 2_000


class Refused(Exception):
    pass


def require(condition, message):
    if not condition:
        raise Refused(message)


def check_tool(name, schema):
    require(re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_-]{0,63}", name), f"invalid tool name {name!r}")
    require(schema.get("type") == "object" and "properties" in schema, "the schema must be an object with properties")
    require(not {"anyOf", "oneOf", "allOf", "not", "enum"} & set(schema), "no combinators at the top level")
    nodes = [schema]
    for node in nodes:
        if isinstance(node, dict):
            require(node.get("type") != "array" or isinstance(node.get("items"), dict), "array schema missing items")
            require("\\p{" not in str(node.get("pattern")), "the pattern is not a 'regex'")
            if reference := node.get("$ref"):
                require(reference.removeprefix("#/$defs/") in schema.get("$defs", {}), f"cannot resolve {reference}")
        nodes.extend(node.values() if isinstance(node, dict) else node if isinstance(node, list) else ())


def check_pairs(calls, results):
    require(sorted(calls) == sorted(results), "every call needs its result")
    require(len(set(calls)) == len(calls), "ids must be unique")


def text_of(content):
    return content if isinstance(content, str) else "".join(each.get("text", "") for each in content or [])


def as_json(args):
    return args if isinstance(args, str) else json.dumps(args)


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:20]}"


class Chat:
    model, overloaded, key_header = "openai-chat:gpt-5.5", 503, "Authorization"

    def read(self, body):
        require("max_tokens" not in body, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        require(body.get("temperature", 1) == 1 or body.get("reasoning_effort") == "none", "Unsupported 'temperature'")
        messages = body["messages"]
        calls = [call for each in messages for call in each.get("tool_calls", [])]
        require(all(each.get("content") or each.get("tool_calls") for each in messages), "a message has no content")
        check_pairs(
            [each["id"] for each in calls], [each["tool_call_id"] for each in messages if each["role"] == "tool"]
        )
        tools = [(each["function"]["name"], each["function"]["parameters"]) for each in body.get("tools", [])]
        return [(each["role"], text_of(each.get("content"))) for each in messages], tools, body["max_completion_tokens"]

    def events(self, reply, model):
        calls = [
            {
                "index": index,
                "id": new_id("call"),
                "type": "function",
                "function": {"name": name, "arguments": as_json(args)},
            }
            for index, (name, args) in enumerate(reply.calls)
        ]
        is_refusal = reply.finish_reason == "content_filter"
        delta = {"refusal": REFUSAL} if is_refusal else {"content": reply.text, "tool_calls": calls}
        reason = "stop" if is_refusal else reply.finish_reason or ("tool_calls" if calls else "stop")
        chunk = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": model}
        yield {**chunk, "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
        yield {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}
        usage = {"prompt_tokens": READ, "completion_tokens": WRITTEN, "total_tokens": READ + WRITTEN}
        yield {**chunk, "choices": [], "usage": {**usage, "prompt_tokens_details": {"cached_tokens": CACHED}}}

    def error(self, fault):
        return {"error": {"message": fault.message, "type": "invalid_request_error", "code": fault.code}}


class Responses(Chat):
    model = "openai:gpt-6.1-terra"

    def read(self, body):
        require(body["max_output_tokens"] >= 16, "max_output_tokens is below the minimum")
        items, messages = body["input"], []
        for item, following in zip(items, [*items[1:], {}], strict=True):
            kind = item.get("type", "message")
            if kind == "reasoning":
                require(body.get("store", True) or item.get("encrypted_content"), "Items are not persisted")
                is_followed = following.get("type") == "function_call" or following.get("role") == "assistant"
                require(is_followed, "Item of type 'reasoning' was provided without its required following item")
            elif kind == "function_call_output":
                messages.append(("tool", text_of(item["output"])))
            elif item.get("role", "assistant") != "assistant" or messages[-1][0] != "assistant":
                messages.append((item.get("role", "assistant"), text_of(item.get("content"))))
        check_pairs(
            *(
                [each["call_id"] for each in items if each.get("type") == kind]
                for kind in ("function_call", "function_call_output")
            )
        )
        return (
            messages,
            [(each["name"], each["parameters"]) for each in body.get("tools", [])],
            body["max_output_tokens"],
        )

    def events(self, reply, model):
        response = {"id": new_id("resp"), "object": "response", "created_at": 1, "model": model, "output": []}
        yield {"type": "response.created", "response": {**response, "status": "in_progress"}}
        items = [{"type": "reasoning", "id": new_id("rs"), "summary": [], "encrypted_content": "sealed"}]
        message = {"type": "message", "id": new_id("msg"), "role": "assistant", "status": "completed"}
        if reply.finish_reason == "content_filter":
            items.append({**message, "content": [{"type": "refusal", "refusal": REFUSAL}]})
        elif reply.text:
            items.append({**message, "content": [{"type": "output_text", "text": reply.text, "annotations": []}]})
        for name, args in reply.calls:
            items.append(
                {
                    "type": "function_call",
                    "id": new_id("fc"),
                    "call_id": new_id("call"),
                    "name": name,
                    "arguments": as_json(args),
                }
            )
        for index, item in enumerate(items):
            at = {"output_index": index, "item_id": item["id"], "content_index": 0}
            empty = {name: type(item[name])() for name in ("arguments", "content") if name in item}
            yield {"type": "response.output_item.added", **at, "item": item | empty}
            if "arguments" in item:
                yield {"type": "response.function_call_arguments.delta", **at, "delta": item["arguments"]}
            for part in item.get("content", []):
                field = "refusal" if "refusal" in part else "text"
                yield {"type": f"response.{part['type']}.delta", **at, "delta": part[field], "logprobs": []}
                yield {"type": f"response.{part['type']}.done", **at, field: part[field], "logprobs": []}
            yield {"type": "response.output_item.done", **at, "item": item}
        usage = {"input_tokens": READ, "output_tokens": WRITTEN, "total_tokens": READ + WRITTEN}
        usage |= {
            "input_tokens_details": {"cached_tokens": CACHED},
            "output_tokens_details": {"reasoning_tokens": REASONED},
        }
        status = "incomplete" if reply.finish_reason == "length" else "completed"
        details = {"reason": "max_output_tokens"} if status == "incomplete" else None
        response |= {"status": status, "incomplete_details": details, "output": items, "usage": usage}
        yield {"type": f"response.{status}", "response": response}


class Messages:
    model, overloaded, key_header = "anthropic:claude-sonnet-5-5", 529, "Authorization"

    def read(self, body):
        require(
            body["max_tokens"] > body.get("thinking", {}).get("budget_tokens", 0), "max_tokens must exceed the budget"
        )
        require(json.dumps(body).count('"cache_control"') <= 4, "A maximum of 4 blocks with cache_control")
        messages, blocks = [("system", text_of(body.get("system")))], []
        for each in body["messages"]:
            content = each["content"]
            require(content and content[-1]["type"] != "thinking", "a message is empty, or ends in `thinking`")
            blocks += content
            messages.append((each["role"], "\n".join(text_of(block.get("content") or [block]) for block in content)))
        require(all(each.get("text", "x").strip() for each in blocks), "text content blocks must be non-empty")
        require(all(each.get("signature") for each in blocks if each["type"] == "thinking"), "Invalid signature")
        calls = [each for each in blocks if each["type"] == "tool_use"]
        require(all(isinstance(each["input"], dict) for each in calls), "input should be a valid dictionary")
        check_pairs(
            [each["id"] for each in calls], [each["tool_use_id"] for each in blocks if each["type"] == "tool_result"]
        )
        return messages, [(each["name"], each["input_schema"]) for each in body.get("tools", [])], body["max_tokens"]

    def events(self, reply, model):
        usage = {"input_tokens": READ - CACHED, "cache_read_input_tokens": CACHED, "output_tokens": 1}
        message = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": model, "content": []}
        yield {"type": "message_start", "message": {**message, "usage": usage}}
        blocks = [
            ({"type": "thinking", "thinking": "", "signature": ""}, {"type": "signature_delta", "signature": "sealed"})
        ]
        if reply.text:
            blocks.append(({"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text}))
        for name, args in reply.calls:
            block = {"type": "tool_use", "id": new_id("toolu"), "name": name, "input": {}}
            blocks.append((block, {"type": "input_json_delta", "partial_json": as_json(args)}))
        for index, (block, delta) in enumerate(blocks):
            yield {"type": "content_block_start", "index": index, "content_block": block}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        reasons = {"length": "max_tokens", "content_filter": "refusal", None: "tool_use" if reply.calls else "end_turn"}
        delta = {"stop_reason": reasons[reply.finish_reason]}
        if reply.finish_reason == "content_filter":
            delta["stop_details"] = {"type": "refusal", "explanation": REFUSAL}
        yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": WRITTEN}}
        yield {"type": "message_stop"}

    def error(self, fault):
        kinds = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error", 529: "overloaded_error"}
        return {
            "type": "error",
            "error": {"type": kinds.get(fault.status, "invalid_request_error"), "message": fault.message},
        }


class Gemini:
    model, overloaded, key_header = "google:gemini-3.8-flash", 503, "X-Goog-Api-Key"

    def read(self, body):
        messages, waiting = [("system", text_of(body.get("systemInstruction", {}).get("parts")))], 0
        for each in body["contents"]:
            parts = each["parts"]
            require(parts and all(part.get("text") != "" for part in parts), "contents.parts must not be empty")
            results = [json.dumps(part["functionResponse"]["response"]) for part in parts if "functionResponse" in part]
            require(len(results) == waiting, "the number of function response parts must equal that of the calls")
            calls = [part for part in parts if "functionCall" in part]
            require(not calls or calls[0].get("thoughtSignature"), "Function call is missing a thought_signature")
            waiting = len(calls)
            messages.append(("assistant" if each["role"] == "model" else "user", "".join([*results, text_of(parts)])))
        declared = [each for tool in body.get("tools", []) for each in tool["functionDeclarations"]]
        tools = [
            (each["name"], each.get("parametersJsonSchema") or each["parameters_json_schema"]) for each in declared
        ]
        return messages, tools, body["generationConfig"]["maxOutputTokens"]

    def events(self, reply, model):
        parts = [{"text": reply.text}] if reply.text else []
        parts += [
            {"functionCall": {"name": name, "args": args}, "thoughtSignature": "c2VhbGVk"} for name, args in reply.calls
        ]
        reason = {"length": "MAX_TOKENS", "content_filter": "SAFETY", None: "STOP"}[reply.finish_reason]
        usage = {"promptTokenCount": READ, "cachedContentTokenCount": CACHED, "thoughtsTokenCount": REASONED}
        usage |= {"candidatesTokenCount": WRITTEN - REASONED, "totalTokenCount": READ + WRITTEN}
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": reason}
        yield {"candidates": [candidate], "usageMetadata": usage, "modelVersion": model}

    def error(self, fault):
        names = {401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}
        return {
            "error": {
                "code": fault.status,
                "message": fault.message,
                "status": names.get(fault.status, "INVALID_ARGUMENT"),
            }
        }


PROTOCOLS = {
    "/responses": Responses(),
    "/chat/completions": Chat(),
    "/messages": Messages(),
    "GenerateContent": Gemini(),
}


class Providers(ScriptedModel):
    """A call's `body` also has the request as it came, as `raw`, and its `headers`."""

    def __init__(self):
        super().__init__()
        self._server.RequestHandlerClass, self._server.model = _Handler, self
        self.spoil = lambda events: events
        root = self.url.removesuffix("/v1")
        self.environment = {"OPENAI_BASE_URL": self.url, "ANTHROPIC_BASE_URL": root, "GOOGLE_GEMINI_BASE_URL": root}
        self.environment |= dict.fromkeys(["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY"], KEY)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        protocol = next(each for end, each in PROTOCOLS.items() if self.path.partition("?")[0].endswith(end))
        raw = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            messages, tools, cap = protocol.read(raw)
            for tool in tools:
                check_tool(*tool)
            body = {"raw": raw, "headers": self.headers, "max_tokens": cap}
            body["messages"] = [{"role": role, "content": text} for role, text in messages]
            body["tools"] = [{"function": {"name": name, "parameters": schema}} for name, schema in tools]
            reply = self.server.model._reply_to(ModelCall(body))
        except Refused as refused:
            reply = HttpFault(400, str(refused))
        if not self.headers.get(protocol.key_header, "").endswith(KEY):
            reply = HttpFault(401, f"Incorrect API key provided: {self.headers.get(protocol.key_header)}")
        if isinstance(reply, HttpFault):
            self._send(reply.status, "application/json", json.dumps(protocol.error(reply)))
            return
        events = protocol.events(reply, protocol.model.partition(":")[2])
        events = self.server.model.spoil(list(events))
        named = ((f"event: {each['type']}\n" if "type" in each else "", json.dumps(each)) for each in events)
        self._send(200, "text/event-stream", "".join(f"{name}data: {data}\n\n" for name, data in named))

    def _send(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
