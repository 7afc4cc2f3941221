from pathlib import Path

from tests.unit.surface import surface


def test_nothing_that_was_released_is_taken_away_or_newly_required():
    released, current = set(Path(__file__).with_name("surface.txt").read_text().splitlines()), surface()
    assert sorted(each for each in released - current if " requires " not in each) == []
    assert sorted(each for each in current - released if each.partition(" requires ")[0] in released) == []
