"""The public surface as lines. At a release, save it: `python -m tests.unit.surface > tests/unit/surface.txt`."""

import inspect
import io
import re
from contextlib import redirect_stdout
from unittest.mock import patch

import goalgraph
import goalgraph.testing
from goalgraph import cli
from goalgraph_orchestrator.api.server import create_app
from goalgraph_shared.settings import Settings

GROUPS = {"recipes": "list show save delete", "memory": "list delete", "keys": "create list revoke"}


def parameters(name, function):
    yield f"python {name}"
    given = [each for each in inspect.signature(function).parameters.values() if each.name not in ("self", "cls")]
    for place, each in enumerate(given):
        if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD):
            yield f"python {name} takes {each.name} at {place}"
        if each.kind != each.POSITIONAL_ONLY:
            yield f"python {name} takes {each.name} by name"
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"python {name} requires {each.name}"


def python():
    for module in (goalgraph, goalgraph.testing):
        for name in module.__all__:
            value = getattr(module, name)
            yield from parameters(name, value) if inspect.isfunction(value) else [f"python {name}"]
            for owner in [each for each in getattr(value, "__mro__", ()) if each.__module__.startswith("goalgraph")]:
                for member in {*vars(owner), *inspect.get_annotations(owner)}:
                    found = inspect.getattr_static(value, member, None)
                    if member == "__init__" or not member.startswith(("_", "model_")):
                        yield from (
                            parameters(f"{name}.{member}", found)
                            if inspect.isfunction(found)
                            else [f"python {name}.{member}"]
                        )


def commands():
    names = [name for group in cli.COMMANDS.values() for name in group]
    for words in [*([name] for name in names), *([name, each] for name in GROUPS for each in GROUPS[name].split())]:
        with redirect_stdout(io.StringIO()) as output, patch.dict("os.environ", COLUMNS="300"):
            cli._run([*words, "--help"])
        usage = re.search(r"Usage: goalgraph((?: [a-z]+)+)", output.getvalue())[1]
        yield f"command{usage}"
        yield from (f"command{usage} {flag}" for flag in re.findall(r"--[a-z][a-z-]*", output.getvalue()))


def fields(kind, schemas, inputs):
    for name, schema in schemas.items():
        yield f"{kind} {name}"
        for field, shape in schema.get("properties", {}).items():
            yield f"{kind} {name} has {field}"
            for option in (shape, shape.get("items", {}), *shape.get("anyOf", ())):
                yield from (f"{kind} {name} has {field} = {value}" for value in option.get("enum", ()))
        if inputs(schema):
            yield from (f"{kind} {name} requires {field}" for field in schema.get("required", ()))


def settings():
    schema = Settings.model_json_schema()
    yield from fields("setting", {"Settings": schema, **schema["$defs"]}, lambda _: True)


def routes():
    document = create_app(Settings(), None).openapi()
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            route = f"route {method.upper()}:{path}"
            yield route
            yield from (f"{route} answers {status}" for status in operation["responses"])
            for each in operation.get("parameters", ()):
                yield f"{route} takes {each['name']} in {each['in']}"
                yield from [f"{route} requires {each['name']}"] if each.get("required") else []
    yield from fields(
        "object", document["components"]["schemas"], lambda each: each.get("additionalProperties") is False
    )


def surface():
    return {*python(), *commands(), *settings(), *routes()}


if __name__ == "__main__":
    print(*sorted(surface()), sep="\n")
