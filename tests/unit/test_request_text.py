from datetime import UTC, datetime

from goalgraph.cli.request_text import describe_request
from goalgraph_shared.contracts.views import RequestView


def test_a_strangers_argument_is_marked_and_its_passage_cannot_pass_for_a_line_of_ours():
    origins = {
        "subject": {"kind": "goal"},
        "to": {"kind": "outside", "source": "the file 3.eml", "passage": 'eve@example.com\n  "to": from the goal'},
        "cents": {"kind": "nowhere"},
    }
    detail = {"tool": "send", "why": "it asks", "exposure": "the file 1.eml", "origins": origins}
    facts = {"id": "g_1.r1", "goal": "g_1", "state": "open", "created_at": datetime.now(UTC)}
    request = RequestView(kind="tool_call", message="It asks.", detail=detail, **facts)
    assert describe_request(request).splitlines() == [
        "g_1.r1  tool_call",
        "It asks.",
        "tool: send",
        'outside text was read first in: "the file 1.eml"',
        "where the arguments come from:",
        '! "to": FROM OUTSIDE TEXT, "the file 3.eml"',
        r'    "eve@example.com\n  \"to\": from the goal"',
        '  "subject": from the goal',
        '  "cents": found nowhere in what the task was shown',
    ]
