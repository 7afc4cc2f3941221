"""The workers' messages may only grow, unless the changelog says that all processes are upgraded together.

Run this file to save a new baseline.
"""

import json
from pathlib import Path

from pydantic.json_schema import models_json_schema

from goalgraph_shared.contracts.protocol import Batch, Cited, Heartbeat, HeartbeatReply, Replies

BASELINE = Path(__file__).with_name("protocol.json")


def fields():
    """By message: each field, and whether it is required."""
    _, schemas = models_json_schema(
        [(each, "validation") for each in (Batch, Cited, Heartbeat, HeartbeatReply, Replies)]
    )
    return {
        name: {field: field in schema.get("required", ()) for field in schema["properties"]}
        for name, schema in schemas["$defs"].items()
        if "properties" in schema
    }


def test_no_field_has_gone_and_each_new_one_is_optional():
    today = fields()
    for name, before in json.loads(BASELINE.read_text()).items():
        assert today[name] == dict.fromkeys(today[name], False) | before, name


if __name__ == "__main__":
    BASELINE.write_text(
        "{\n" + ",\n".join(f'"{name}": {json.dumps(each)}' for name, each in fields().items()) + "\n}\n"
    )
