"""Code counts and sums over the rows of a `for_each`, with no file in between."""

from goalgraph.testing import call, finish
from tests.support import agent_task, tool_task

FILES = {"a.txt": "total 9", "b.txt": "total 100"}
SUM = "SELECT count(*) AS n, sum(total) AS total FROM each_invoice"
READ_ALL = [
    tool_task("paths", "list_files", role="writer"),
    tool_task("each-invoice", "read_invoice", args={"path": "${item}"}, for_each="${paths}", on_failure="continue"),
]


def table_task(id, tool, **args):
    return tool_task(id, tool, role="analyst", args=args, needs=["each-invoice"], writes=["*.csv"])


def test_tool_tasks_sum_and_write_the_rows_and_name_those_that_are_missing(service):
    write = table_task("table", "write_table", path="all.csv", sql="SELECT item, total FROM each_invoice")
    total = table_task("sum", "query_tables", sql=SUM)
    goal = service.run(*READ_ALL, write, total, result="${sum}", files=FILES | {"torn.txt": "tot"})
    assert goal.result == [{"n": 2, "total": 109}]
    assert service.client.read_file(goal.id, "all.csv") == b"item,total\na.txt,9\nb.txt,100\n"
    for task in ("sum", "table"):
        [caveat] = service.client.task(goal.id, task).caveats
        assert "1 of its 3 items" in caveat and "torn.txt" in caveat


def test_an_agent_is_told_of_the_table_and_queries_it_in_a_goal_with_no_files(service):
    service.model.on_task("Add", call("query_tables", sql=SUM), lambda asked: finish(asked.text))
    items = tool_task("items", args={"value": [{"total": number} for number in range(5_000, 5_030)]})
    each = tool_task("each-invoice", args={"value": "${item}"}, for_each="${items}")
    add = agent_task("add", "Add them up", role="analyst", needs=["each-invoice"])
    told = service.run(items, each, add, result="${add}").result
    assert "Table each_invoice" in told and '"total": 150435' in told


def test_a_refresh_sums_again_when_a_row_has_changed(service):
    goal = service.run(*READ_ALL, table_task("sum", "query_tables", sql=SUM), result="${sum}", files=FILES)
    again = service.settle(service.client.refresh(goal.id, FILES | {"b.txt": "total 200"}))
    assert again.result == [{"n": 2, "total": 209}]


def test_what_a_query_leaves_out_reaches_the_agent_and_the_goal(service):
    files = {"t.csv": "name,n\na,5\nb,7\nSource: the shop\n"}
    caveat = "t.csv: left out as notes below the table: row 4 'Source: the shop'"
    args = {"sql": "SELECT count(*) AS n FROM t"}
    goal = service.run(tool_task("count", "query_tables", role="analyst", args=args), result="${count}", files=files)
    assert (goal.result, goal.caveats) == ([{"n": 2}], [caveat])

    overruled = call("query_tables", **args, layouts={"t": {"skip_rows": [2]}})
    service.model.on_task("Count", overruled, lambda asked: finish(asked.text))
    goal = service.run(agent_task("count", "Count them", role="analyst"), result="${count}", files=files)
    assert goal.caveats == ["t.csv: left out as asked: row 2 'a 5'"]
    assert goal.caveats[0] in goal.result
