import pytest

from goalgraph_workers.checks.citations import citations_in


@pytest.mark.parametrize(
    ("text", "cited"),
    [
        ('[^1]: a/b c.md, page 2: "the "net" price"', [("a/b c.md, page 2", 'the "net" price')]),
        (
            "[^a]: `a.md` — “two\n  lines” (2024).\n[^b]: <https://x.test/p>",
            [("a.md", "two\n  lines"), ("https://x.test/p", "")],
        ),
        ('[1] [The list](price%20list.md): "five"\nAnd "more" text.', [("price list.md", "five")]),
        ('[^1]: Annual report: "five"\n\n[^2]: a.pdf page 3', [("Annual report", "five"), ("a.pdf page 3", "")]),
        ('[^1]: The word "net" means after tax, e.g. VAT.\n[^2]: Runs on Node.js only', []),
        ('```\n[^1]: a.md: "an example"\n```\n[docs]: https://x.test\n- [x] a.md\nSee a.md[^1].', []),
    ],
)
def test_citations_are_told_from_remarks(text, cited):
    assert [(each.source, each.quote) for each in citations_in(text)] == cited
