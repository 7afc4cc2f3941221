"""A goal's effects, with the look-ups that let a decision cost the same however many there are."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from goalgraph_orchestrator.engine.records import EffectRecord

_Keys = dict[str, None]
"""A set of keys that keeps its order."""


class Ledger:
    def __init__(self) -> None:
        self.effects: dict[str, EffectRecord] = {}
        self.last_position = 0
        # An entry changes hands, and these three only grow, so their look-ups check each entry again.
        self._by_task: defaultdict[str, _Keys] = defaultdict(dict)
        self._by_place: defaultdict[str, _Keys] = defaultdict(dict)
        self._by_digest: defaultdict[tuple[str, str], _Keys] = defaultdict(dict)
        # These are exact.
        self._models_by_digest: defaultdict[tuple[str, str], _Keys] = defaultdict(dict)
        self._loose_by_digest: defaultdict[tuple[str, str], _Keys] = defaultdict(dict)
        self._abandoned_by_tool: defaultdict[str, _Keys] = defaultdict(dict)
        self._undoable: _Keys = {}

    def put(self, effect: EffectRecord) -> None:
        key = effect.key
        self.effects[key] = effect
        self.last_position = max(self.last_position, effect.position)
        self._by_task[effect.task][key] = None
        self._by_place[effect.place][key] = None
        is_loose = effect.may_stand and (effect.is_abandoned or effect.is_of_earlier_round or effect.state == "unknown")
        for digest in effect.digests:
            self._by_digest[effect.tool, digest][key] = None
            _list_if(effect.is_models and effect.may_stand, self._models_by_digest[effect.tool, digest], key)
            _list_if(is_loose, self._loose_by_digest[effect.tool, digest], key)
        _list_if(effect.is_abandoned and effect.may_stand, self._abandoned_by_tool[effect.tool], key)
        _list_if(effect.has_undo and effect.may_stand and not effect.is_left_standing, self._undoable, key)

    def of_task(self, task_id: str) -> list[EffectRecord]:
        return [effect for effect in self._look_up(self._by_task.get(task_id, ())) if effect.task == task_id]

    def at_place(self, place: str) -> list[EffectRecord]:
        return [effect for effect in self._look_up(self._by_place.get(place, ())) if effect.place == place]

    def with_arguments(self, tool: str, digests: list[str]) -> list[EffectRecord]:
        return self._with_any_digest(self._by_digest, tool, digests)

    def models_with_arguments(self, tool: str, digests: list[str]) -> list[EffectRecord]:
        """Gives only those that a model chose, and that may stand."""
        return self._with_any_digest(self._models_by_digest, tool, digests)

    def loose_with_arguments(self, tool: str, digests: list[str]) -> list[EffectRecord]:
        """Gives only those that another call might take over: the abandoned, those of earlier rounds, the unknown."""
        return self._with_any_digest(self._loose_by_digest, tool, digests)

    def abandoned(self, tool: str) -> Iterator[EffectRecord]:
        """Gives the abandoned calls of the tool that may stand."""
        return self._look_up(self._abandoned_by_tool.get(tool, ()))

    def undoable(self) -> Iterator[EffectRecord]:
        return self._look_up(self._undoable)

    def _with_any_digest(
        self, index: dict[tuple[str, str], _Keys], tool: str, digests: list[str]
    ) -> list[EffectRecord]:
        keys = dict.fromkeys(key for digest in digests for key in index.get((tool, digest), ()))
        return list(self._look_up(keys))

    def _look_up(self, keys: Iterable[str]) -> Iterator[EffectRecord]:
        return map(self.effects.__getitem__, keys)


def _list_if(belongs: bool, keys: _Keys, key: str) -> None:
    if belongs:
        keys[key] = None
    else:
        keys.pop(key, None)
