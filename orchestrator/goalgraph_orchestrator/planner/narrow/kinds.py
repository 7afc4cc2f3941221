"""What kind of work a goal is. An English question's wording rules out most kinds; the model picks from the rest."""

import re

from goalgraph_orchestrator.planner.narrow.degrees import DEGREE
from goalgraph_orchestrator.planner.narrow.sketch import Sketch
from goalgraph_shared.models.forms import record

_ALL = ["look up", "calculate", "compare", "yes or no", "act"]
_ASKS = r"\?|^(who|what|which|when|where|why|how)\b"
_ORDERS = r"(^|[.?] |\b(and|then|you|please) )(write|save|create|make|fix|change|send|run|summari[sz]e)\b"
_WHICH = r"\b(who|whose|which|what)\b"
_AMOUNT = (
    r"\bhow (many|much|long|far|old|fast)\b|\bwhat\b.*\b(costs?|pay|owe|earn|weigh|price|total|sum|average|mean"
    r"|combined|together|percent(age)?|share of|ratio|per)\b|^(calculate|compute|work out|add up)\b"
)
DIFFERENCE = r"\bhow (many|much)\b.*\bthan\b|\bdifference\b.*\bbetween\b"
# The first rule that fits decides.
_RULES = [
    (DIFFERENCE, ["calculate"]),
    (rf"^(?!how )(?=.* or |between ).*{DEGREE}", ["compare"]),
    (r"^(is|are|was|were|do|does|did|has|have|can|will)\b(?!.*( or |\b(what|how)\b))", ["yes or no"]),
    (rf"^(?=which|who|what \w+ (is|has|costs)\b)(?:\S+ ){{1,7}}{DEGREE}(\W+\w+){{0,10}}\W*$", ["compare"]),
    (_AMOUNT, ["calculate"]),
    (r"^what (is|was|are|were|do|does|did|will|would)\b(?! the name)", ["look up", "calculate"]),
    (rf"{_WHICH}|\b(when|where|why|how)\b| or ", ["look up"]),
    ("", ["look up", "yes or no"]),
]


def possible_kinds(goal: str) -> list[str]:
    wording = " ".join(goal.lower().split())[:1_000]
    if re.search(_ORDERS, wording):
        return ["act"]
    if not re.search(f"{_ASKS}|{_AMOUNT}", wording):
        return _ALL
    # What comes before the question, as in "We need 3 desks. Which shop is cheapest?", only sets the scene.
    asking = [each for each in re.split(r"(?<=\w{3}[.?]) ", wording) if re.search(_ASKS, each)]
    return next(kinds for pattern, kinds in _RULES if re.search(pattern, asking[0] if asking else wording))


async def kind_of(sketch: Sketch) -> str:
    kinds = possible_kinds(sketch.goal)
    if len(kinds) == 1:
        return kinds[0]
    return str((await sketch.ask("kind", sketch.goal, record(kind={"enum": kinds})))["kind"])
