"""`doctor`: each check yields diagnoses, with a remedy for what is wrong."""

from collections.abc import Callable, Iterator
from dataclasses import asdict

from goalgraph.cli import FAILED
from goalgraph.cli.doctor import checks, models, tools
from goalgraph.cli.doctor.checks import Diagnosis, first_line
from goalgraph.cli.terminal import Json, say, say_json
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.settings import Settings, load_settings

Check = Callable[[Settings], Iterator[Diagnosis]]


_CHECKS: list[Check] = [checks.database, checks.broker, models.models, tools.tools, checks.sandbox, checks.pools]


def doctor(*, check_state: bool = False, deep: bool = False, as_json: Json = False) -> int:
    """Check the set-up as this host sees it, and say how to mend it. Each model gets one call of a few tokens.

    Args:
        check_state: Also read every stored goal, and test it against the coordinator's rules.
        deep: Also run a tiny plan, a tool call and a typed output on each model, in a service of their own.
    """
    chosen = list(_CHECKS)
    if check_state:
        chosen.append(checks.state)
    if deep:
        chosen.append(models.deep)
    report = []
    for name, diagnosis in _examine(chosen):
        report.append({"name": name, **asdict(diagnosis)})
        if not as_json:
            say(f"{diagnosis.status:<8} {name:<9} {diagnosis.detail}")
            if diagnosis.remedy:
                say(f"{'':<18} Remedy: {diagnosis.remedy}")
    is_well = all(each["status"] != "failed" for each in report)
    if as_json:
        say_json({"ok": is_well, "checks": report})
    return 0 if is_well else FAILED


def _examine(chosen: list[Check]) -> Iterator[tuple[str, Diagnosis]]:
    try:
        settings = load_settings()
    except InvalidInput as error:
        for problem in error.problems:
            yield "settings", Diagnosis("failed", str(problem), "correct it; the other checks need the settings")
        return
    yield "settings", Diagnosis("ok", f"{settings.config or 'no goalgraph.toml'}; the home is {settings.home}")
    for check in chosen:
        try:
            for diagnosis in check(settings):
                yield check.__name__, diagnosis
        except Exception as error:  # One broken part must not hide the others.
            detail, _, remedy = first_line(error).partition("; ")
            remedy = remedy or "correct this, and run `goalgraph doctor` again"
            yield check.__name__, Diagnosis("failed", detail, remedy)
