import os
import re
import shlex
import subprocess
from pathlib import Path

from goalgraph.cli.diagram import draw
from goalgraph.local.deployment import command
from tests.support import tool_task

GUIDE = Path(__file__).parents[3] / "docs" / "refresh.md"


def test_the_guides_commands_print_what_their_comments_say(service, tmp_path):
    script = "".join(re.findall(r"```sh\n(.*?)```", GUIDE.read_text(), re.DOTALL))
    script, checked = re.subn(
        r"(?m)^(goalgraph .*?) +# (.*)$",
        lambda line: f"{line[1]} > said; cat said; grep -qF {shlex.quote(line[2])} said",
        script,
    )
    done = subprocess.run(
        ["bash", "-exc", f'goalgraph() {{ {shlex.join(command())} "$@"; }}\n{script}'],
        env={**os.environ, "GOALGRAPH_URL": service.url, "GOALGRAPH_API_KEY": service.api_key},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and checked == 8, done.stdout + done.stderr
    assert "ran acme: acme.txt changed" in done.stderr and "-180\n+120" in done.stderr


def test_a_graph_is_drawn_with_its_groups_and_with_ids_as_text(service):
    each = tool_task("end", role="clerk", for_each="${a}")
    tasks = service.client.tasks(service.run(tool_task("a", role="clerk", args={"value": [1]}), each).id)
    mermaid, dot = draw(tasks, "mermaid"), draw(tasks, "dot")
    assert all(line in mermaid for line in ('t2["end#91;0#93;<br/>clerk, succeeded"]', "t0 --> t1", "t2 -.-> t1"))
    assert all(line in dot for line in ('t2 [label="end[0]\\nclerk, succeeded"', "t0 -> t1", "t2 -> t1 [style=dashed]"))
