"""Finding a plan function by its file and its name, as in `my_plans.py:settle`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from goalgraph.authoring.mistakes import line_that_raised, mistake
from goalgraph.authoring.plan_functions import PlanFunction
from goalgraph_shared.problems import InvalidInput, unknown
from goalgraph_shared.text import describe_error


def load_plan_function(path: Path, name: str) -> PlanFunction[..., Any]:
    """Run the file, and then the function. The name may be empty if the file has only one plan."""
    if not path.is_file():
        raise InvalidInput(f"cannot read the plan {path}: there is no such file")
    try:
        with _importing_from(path.absolute().parent):
            function = _pick(_run_file(path), path, name)
            function.parse()
    except InvalidInput:
        raise
    except Exception as error:
        line = line_that_raised(error)
        if line is None:
            raise InvalidInput(f"{path}: {describe_error(error)}") from error
        raise mistake(describe_error(error), line) from error
    return function


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """The file finds the modules beside it, as a script would."""
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))


def _run_file(path: Path) -> ModuleType:
    # The module gets a name of its own, so that a file such as `types.py` takes no other module's place.
    spec = spec_from_file_location(f"_plans_in_{path.stem}", path.absolute())
    assert spec is not None and spec.loader is not None
    module = module_from_spec(spec)
    sys.modules[spec.name] = module
    spec.loader.exec_module(module)
    return module


def _pick(module: ModuleType, path: Path, name: str) -> PlanFunction[..., Any]:
    plans = {key: value for key, value in vars(module).items() if isinstance(value, PlanFunction)}
    if name in plans:
        return plans[name]
    if hasattr(module, name):
        raise InvalidInput(f"{path}: {name} is not a plan; put @plan above it")
    if name:
        raise InvalidInput(f"{path}: {unknown('plan', name, plans)}")
    if not plans:
        raise InvalidInput(f"{path} has no plan; put @plan above a function")
    if len(plans) > 1:
        raise InvalidInput(f"{path} has the plans {', '.join(plans)}; name one, as in {path}:{next(iter(plans))}")
    return next(iter(plans.values()))
