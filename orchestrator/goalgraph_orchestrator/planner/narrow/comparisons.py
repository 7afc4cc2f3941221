"""Plans for goals that weigh options against each other."""

import re

from goalgraph_orchestrator.planner.narrow.degrees import asks_about_age, wanted_end
from goalgraph_orchestrator.planner.narrow.kinds import DIFFERENCE
from goalgraph_orchestrator.planner.narrow.questions import calculate, look_up
from goalgraph_orchestrator.planner.narrow.sketch import Sketch
from goalgraph_orchestrator.planner.narrow.sums.figures import figures_in
from goalgraph_orchestrator.planner.narrow.sums.formulas import add_formula
from goalgraph_orchestrator.planner.narrow.sums.wording import asks_dates, is_over_months
from goalgraph_shared.excerpts import Excerpt, named_files, trimmed
from goalgraph_shared.models.forms import record
from goalgraph_shared.phrases import NUMBER, keywords, spans, title_of

_OPTION_CHARS = 500
_MAX_OPTIONS = 6
_ALTERNATIVES = re.compile(r"\b(or|between|than|of these)\b")
_MEASURE = {"type": "string", "pattern": r"^(How|What|In which)[^\"\\\n?]{0,60} X([ '][^\"\\\n?]{0,80})?\?$"}
_COST = {"type": "string", "pattern": r"^What does X cost( (over|for|in|with|per|a|to) [^\"\\\n?]{0,80})?\?$"}
_ABOUT_COST = re.compile(r"\b(cheap|expensive|dearer|dearest|cost)", re.IGNORECASE)


async def choose(sketch: Sketch) -> str:
    """A look-up whose answer is one of the options that the goal names, if it names any."""
    if " or " in sketch.goal and len(options := await _named_options(sketch)) > 1:
        return await look_up(sketch, {"enum": list(options)})
    return await look_up(sketch)


async def compare(sketch: Sketch) -> str:
    """A tool, not the model, says which option wins."""
    options = await _named_options(sketch) if _ALTERNATIVES.search(sketch.goal) else {}
    options = options or _files_as_options(sketch)
    if _all_have_numbers(options):
        ask, pick = await _scale(sketch, options)
        if numbers := await _measure(sketch, options, ask):
            arguments = {"numbers": numbers, "pick": wanted_end(sketch.goal, ask) or pick}
            return sketch.add("verdict", role=sketch.role_with("compare"), tool="compare", args=arguments)
    return await look_up(sketch, {"enum": list(options)}) if len(options) > 1 else await look_up(sketch)


async def calculate_or_subtract(sketch: Sketch) -> str:
    """For the gap between two costs over time, two short formulas go wrong less often than one long one."""
    options = _by_title(named_files(sketch.excerpts, sketch.goal), sketch.goal)
    is_gap = re.search(DIFFERENCE, sketch.goal, re.IGNORECASE) and is_over_months(sketch.goal, sketch.excerpts)
    if is_gap and len(options) == 2 and _all_have_numbers(options):
        ask, _ = await _scale(sketch, options)
        if numbers := await _measure(sketch, options, ask):
            arguments = {"expression": "abs({} - {})".format(*numbers.values())}
            return sketch.add("difference", role=sketch.role_with("calculate"), tool="calculate", args=arguments)
    return await calculate(sketch)


async def _scale(sketch: Sketch, options: dict[str, Excerpt]) -> tuple[str, str | None]:
    """The question that gives an option's number, and the end of the scale that the model would pick."""
    if asks_about_age(sketch.goal):
        has_years = all(re.search(r"\b(1\d|20)\d\d\b", each.text) for each in options.values())
        return "In which year was X born or founded?" if has_years else "How old is X?", None
    measure = _COST if _ABOUT_COST.search(sketch.goal) else _MEASURE
    form = await sketch.ask("compare", sketch.goal, record(ask=measure, pick={"enum": ["lowest", "highest"]}))
    return form["ask"], form["pick"]


async def _measure(sketch: Sketch, options: dict[str, Excerpt], ask: str) -> dict[str, str]:
    """A reference to each option's number. Nothing, if the files do not give one for each."""
    questions = {option: option.join(re.split(r"\bX\b", ask)) for option in options}
    shown = {option: trimmed([options[option]], question, _OPTION_CHARS) for option, question in questions.items()}
    if not all(any(figures_in(each[0], with_years=asks_dates(ask))) for each in shown.values()):
        return {}
    numbers = {
        option: await add_formula(sketch, f"{option} total", question, shown[option], is_goal=False)
        for option, question in questions.items()
    }
    is_grounded = all("${" in str(sketch.tasks[each[2:-1]].get("args", each)) for each in numbers.values())
    if is_grounded and len(set(numbers.values())) == len(numbers):
        return numbers
    sketch.tasks.clear()
    return {}


def _all_have_numbers(options: dict[str, Excerpt]) -> bool:
    return len(options) > 1 and all(NUMBER.search(each.text) for each in options.values())


async def _named_options(sketch: Sketch) -> dict[str, Excerpt]:
    """Each option as the goal spells it, with what the files say of it."""
    listing = max(re.split(r"[?:]", sketch.goal), key=lambda part: " or " in part)
    if len(options := _by_title(named_files(sketch.excerpts, listing), listing)) > 1:
        return options
    if len(phrases := list(dict.fromkeys(spans(listing)))) < 2:
        return {}
    listed = {"type": "array", "items": {"enum": phrases}, "minItems": 2, "maxItems": _MAX_OPTIONS}
    found = (await sketch.ask("options", sketch.goal, record(options=listed)))["options"]
    about = {option: _about(option, sketch.excerpts) for option in found}
    for option, excerpt in about.items():
        if sum(other.path == excerpt.path for other in about.values()) > 1:
            most = max((len(keywords(option) & keywords(each)) for each in excerpt.sentences), default=0)
            own = [each for each in excerpt.sentences if len(keywords(option) & keywords(each)) == most]
            about[option] = Excerpt(excerpt.path, own)
    return about if len(about) > 1 else {}


def _about(option: str, excerpts: list[Excerpt]) -> Excerpt:
    def likeness(excerpt: Excerpt) -> int:
        return sum(
            len(keywords(option) & keywords(text)) for text in (excerpt.path, excerpt.sentences[0], excerpt.text)
        )

    best = max(excerpts, key=likeness, default=None)
    return best if best is not None and likeness(best) else Excerpt("", [])


def _files_as_options(sketch: Sketch) -> dict[str, Excerpt]:
    """A goal such as "Which quote is cheapest?" compares files: those that speak of a quote, if several do."""
    files = [each for each in sketch.excerpts if NUMBER.search(each.text)]
    if len(named := named_files(files, sketch.goal)) > 1:
        return _by_title(named, sketch.goal)
    kind = re.search(r"\b(?:which|what)(?: of the| of our)?(?: two| three| four)? (\w+)", sketch.goal, re.IGNORECASE)
    alike = [each for each in files if kind and keywords(kind[1]) & keywords(f"{each.path} {each.text}")]
    return _by_title(
        sorted(alike if len(alike) > 1 else files, key=lambda each: each.path), " ".join(each.text for each in files)
    )


def _by_title(excerpts: list[Excerpt], text: str) -> dict[str, Excerpt]:
    """By each file's title, spelled as in the text where that has it."""
    options: dict[str, Excerpt] = {}
    for excerpt in excerpts:
        title = re.sub(r"\s*\(.*", "", title_of(excerpt.path)) or excerpt.path
        words = r"\W+".join(map(re.escape, re.findall(r"\w+", title)))
        spelled = re.search(rf"\b{words}\b", text, re.IGNORECASE)
        options.setdefault(spelled[0] if spelled else title, excerpt)
    return options
