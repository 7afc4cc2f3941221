"""What mypy catches before anything runs. With --strict, an ignore that hides no error is itself an error."""

from vendor_plans import Review, onboard, onboard_vendors
from vendor_tools import Letter, find_vendor, open_account

from goalgraph import Client, agent, each, plan, repeat, task, wait, when


@plan
def mistaken(names: list[str]) -> str:
    vendor = task(find_vendor, role="purchasing")(name=names[0])
    review = agent("reviewer", "Is it fair?", output=Review)

    task(find_vendor, role="purchasing")(nmae="Acme")  # type: ignore[call-arg]
    task(open_account, role="purchasing")(name=vendor.days_to_pay)  # type: ignore[arg-type]
    task(open_account, role="purchasing")()  # type: ignore[call-arg]
    task(find_vendor, rol="purchasing")  # type: ignore[call-overload]
    task(7, role="purchasing")  # type: ignore[call-overload]
    agent("writer", "Write.", on_failure="ignore")  # type: ignore[call-overload]
    with when(review.is_acepted):  # type: ignore[attr-defined]
        onboard(name=names)  # type: ignore[arg-type]
    each(names, lambda name: name.email)  # type: ignore[attr-defined]
    repeat("", lambda text: agent("writer", f"Improve {text}"))  # type: ignore[call-overload]
    wait(signal="signed", output=Letter).payload.date  # type: ignore[attr-defined]  # noqa: B018
    return each(names, onboard)  # type: ignore[return-value]


def run() -> str:
    return Client().submit(plan=onboard_vendors).wait().result  # type: ignore[return-value]
