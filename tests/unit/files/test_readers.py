"""What a document means survives its reading, in each format."""

import zipfile
from email.message import EmailMessage
from io import BytesIO

import docx
import openpyxl
import pytest
from openpyxl.chart import BarChart
from pypdf.annotations import Text
from pypdf.generic import DictionaryObject, NameObject, RectangleObject, TextStringObject

from goalgraph import ToolError
from goalgraph_shared.contracts.outcome import Source
from goalgraph_workers.checks.quotes import quotes_fault
from goalgraph_workers.files.readers import document_text
from goalgraph_workers.files.readers.formats import convert
from goalgraph_workers.tools.builtin.files import edit_file, read_file, search_files, write_file
from tests.unit.files.samples import PICTURE, archive, at, edited, image, pdf, saved, strict, word, workbook
from tests.unit.files.workspaces import context_of

CLAUSES = "1. Keys\n2. Repairs\n  2.1 The tenant mends\n    (a) taps\n    (b) locks"
TABLE = "Floor | Item | Qty | Total\nGround | Chair | 2 | 100\nGround | Desk |  | 200\nShipping |  |  | 15"


@pytest.mark.parametrize("suffix", ["docx", "strict.docx", "odt", "rtf", "doc"])
def test_a_contract_reads_the_same_in_each_format(suffix):
    content = strict(saved("lease.docx")) if suffix == "strict.docx" else saved(f"lease.{suffix}")
    text = document_text(f"lease.{suffix}", content)
    rent = "The rent is $4,500[^1] a year in Zürich, payable to unit_7 [east] at 2*3 <b> C:\\dir."
    wanted = ["# Lease", rent, "[^1]: Before tax.", "~~500~~450", CLAUSES, TABLE]
    if suffix == "doc":
        wanted += ["[not read: the headers and comments of this old format, and which text is raised"]
    else:
        wanted += ["10^6 trips", "[hidden: Our floor is 380.]", "Agreed by phone.", "Draft 7", "Confidential"]
        wanted += ["is ~~sixty~~ninety days" if suffix == "rtf" else "is ninety days"]
    assert [each for each in wanted if each not in text] == []


def test_a_printed_contract_keeps_its_marks_and_columns():
    text = document_text("lease.pdf", saved("lease.pdf"))
    wanted = ["$4,500^1 a year", "10^6 trips", "~~500~~450", "\n | Desk |  | 200\nShipping |  |  | 15\n"]
    assert [each for each in wanted if each not in text] == []


def test_a_pdf_in_arabic_and_hebrew_reads_in_the_order_of_speech():
    lines = document_text("a.pdf", saved("right_to_left.pdf")).splitlines()
    assert lines[1:] == ["قيمة العقد 500 دينار سنويا لا غير", "דמי השכירות הם 900 שקל בחודש."]


def test_outlook_mail_has_its_addresses_and_attachments():
    head = "From: Ann <ann@example.com>\nTo: Bo <bo@example.com>\nSubject: Gebühr"
    assert document_text("a.msg", saved("mail.msg")) == f"{head}\n\nIt is €2.5 a day.\n\n[file terms.txt]\nNet 30.\n"


def test_raised_text_in_a_workbook_is_marked():
    raised = b'<r><t>10</t></r><r><rPr><vertAlign val="superscript"/><sz val="9"/></rPr><t>6</t></r>'
    book = edited(workbook(S=[["HERE", 1234567890123456]]), (b"<t>HERE</t>", raised))
    assert document_text("a.xlsx", book) == "[sheet S]\n10^6 | 1234567890123456\n"


def test_the_fields_of_a_word_form_show_what_was_chosen():
    field = b'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>%b</w:ffData></w:fldChar></w:r>'
    field += b'<w:r><w:fldChar w:fldCharType="end"/></w:r>'
    fields = [
        field % b'<w:checkBox><w:default w:val="1"/><w:checked w:val="0"/></w:checkBox>',
        field % b'<w:checkBox><w:default w:val="1"/></w:checkBox>',
        b'<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>',
        field % b'<w:ddList><w:result w:val="1"/><w:listEntry w:val="May"/><w:listEntry w:val="June"/></w:ddList>',
    ]
    form = edited(word("Form", "HERE"), (b"<w:r><w:t>HERE</w:t></w:r>", b"".join(fields)))
    assert document_text("form.docx", form) == "# Form\n\n☐☒☒June\n"


@pytest.mark.parametrize("suffix", ["pptx", "strict.pptx", "odp"])
def test_slides_have_their_numbers_and_notes(suffix):
    content = strict(saved("deck.pptx")) if suffix == "strict.pptx" else saved(f"deck.{suffix}")
    ctx = context_of({f"deck.{suffix}": content})
    assert read_file(ctx, f"deck.{suffix}").split("\n\n") == [
        *("[slide 1]", "Budget", "Marketing gets 10^4 euros", "> Say it slowly.", "[slide 2]"),
        *("[slide 3, hidden]", "Old plan", "[slide 4]", "The lease ends in May.\n"),
    ]
    assert search_files(ctx, "lease")[0]["place"].startswith("slide 4, line")


def test_a_book_is_read_in_the_order_of_its_spine():
    page = '<html xmlns="http://www.w3.org/1999/xhtml"><body><p>{}</p></body></html>'.format
    items = "".join(f'<item id="{each}" href="{each}.xhtml" media-type="application/xhtml+xml"/>' for each in "ab")
    spine = '<spine><itemref idref="b"/><itemref idref="a"/></spine>'
    files = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfiles><rootfile full-path="book.opf"/></rootfiles></container>',
        "book.opf": f'<package xmlns="http://www.idpf.org/2007/opf"><manifest>{items}</manifest>{spine}</package>',
        "a.xhtml": page("Then 10<sup>3</sup>."),
        "b.xhtml": page("First."),
    }
    assert document_text("book.epub", archive(files)) == "First.\n\nThen 10^3.\n"


def test_a_workbook_shows_units_comments_and_what_is_hidden_or_unsaved():
    assert document_text("sales.xlsx", saved("sales.xlsx")).splitlines() == [
        *("[sheet Old, hidden]", "Item | Price", "Chair | 40", "", "[sheet Sales]"),
        "Region | Zip | Day | Share | Fee | Hours | Ratio",
        "North | 01234 | 2024-01-02 | 7.5% | 1,200.456 € | 36:00:00 | =1/0 [no saved value]",
        "North | 90210 | 2024-02-03 | 50.0% | =E2*2 [no saved value] | 9:00:00 | 0.333333333333333",
        "South | 00501 | 2024-03-04 | 100.0% | 5 € | 1:00:00 | 2",
        *("E2 [comment: Valid until June]", "[hidden rows: 4]"),
    ]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (
            "<del>$9</del>$7<sup>50</sup><i style='display: none'>gone</i> on the 1<sup>st</sup>",
            "~~$9~~$7^50 on the 1st",
        ),
        ("<ol type=a start=2><li><p>b<ul><li>in</ul><li value=5>e<li>f</ol>", "b. b\n\n- in\n\ne. e\nf. f"),
        ("<input type=checkbox checked>Yes<input type=radio>No<input value=7>", "☒ Yes ☐ No 7"),
        (
            "<table><tr><td>a<td rowspan=2>b<td>c<tr><td>d<td>e<tr><td colspan=2>f<td>g",
            "a | b | c\nd | b | e\nf |  | g",
        ),
        ("<table><tr><td>Menu<td><table><tr><td>a<td>1<tr><td>b<td>2</table></table>", "Menu\n\na | 1\nb | 2"),
        ("<pre>a\n  b</pre>", "a\n  b"),
    ],
)
def test_a_page_reads_as_it_looks(source, text):
    assert (
        document_text("a.html", source.encode()) == document_text("a.doc", b"<html>" + source.encode()) == text + "\n"
    )


def cells(*rows, by_column=False):
    placed = [(x, y, cell) for y, row in enumerate(rows) for x, cell in enumerate(row) if cell]
    return b"".join(at(50 + 120 * x, 700 - 20 * y, cell) for x, y, cell in (sorted(placed) if by_column else placed))


LEDGER = [["Day", "Out", "In"], ["Mon", "", "30"], ["Tue", "12", ""], ["Wed", "", "7"]]
PROSE = [[f"the {side} column of prose, line {line}" for side in ("left", "right")] for line in (1, 2)]


@pytest.mark.parametrize(
    ("page", "text"),
    [
        (cells(*LEDGER), "Day | Out | In\nMon |  | 30\nTue | 12 |\nWed |  | 7"),
        (cells(*LEDGER, by_column=True), "Day | Out | In\nMon |  | 30\nTue | 12 |\nWed |  | 7"),
        (b"q 0 1 -1 0 750 0 cm " + cells(*LEDGER) + b"Q", "Day | Out | In\nMon |  | 30\nTue | 12 |\nWed |  | 7"),
        (cells(*LEDGER[1:]), "Mon |  | 30\nTue | 12 |\nWed |  | 7"),
        (cells(*([left, "", right] for left, right in PROSE), by_column=True), "\n".join(sorted(PROSE[0] + PROSE[1]))),
        (at(50, 700, "Sum 75") + at(50.3, 700, "Sum 75"), "Sum 75"),
        (at(50, 700, "an early termi-") + at(50, 686, "nation fee"), "an early termination\nfee"),
        (at(50, 700, "2.1") + at(90, 700, "Notice"), "2.1 Notice"),
    ],
    ids=["rows", "columns", "turned", "no header", "prose", "double", "hyphen", "clause"],
)
def test_a_pdf_reads_as_it_looks_however_it_was_drawn(page, text):
    assert document_text("a.pdf", pdf(page)) == f"[page 1]\n{text}\n"


def test_a_filled_pdf_form_has_its_values_and_comments():
    def field(y, **given):
        values = {f"/{key}": (NameObject if each[0] == "/" else TextStringObject)(each) for key, each in given.items()}
        values |= {"/Subtype": NameObject("/Widget"), "/Rect": RectangleObject((150, y - 4, 300, y + 12))}
        return DictionaryObject({NameObject(key): each for key, each in values.items()})

    filled = [field(700, FT="/Tx", T="who", V="Åse"), field(680, FT="/Btn", T="paid", AS="/Yes")]
    form = pdf(cells(["Name"], ["Paid"]), annotations=[*filled, Text(rect=(0, 0, 9, 9), text="Ask her.")])
    assert document_text("a.pdf", form) == "[page 1]\nName | Åse [who]\nPaid | ☒ [paid]\n[comment: Ask her.]\n"


def test_a_quote_may_run_over_a_page_or_leave_out_a_footnote_mark_but_not_absorb_it():
    ctx = context_of({"a.pdf": pdf("It ends", "in May."), "b.pdf": saved("lease.pdf")})
    ctx.workspace.blobs.read_before = lambda sources: []
    for path, quote in [("a.pdf", "It ends in May"), ("b.pdf", "$4,500 a year"), ("b.pdf", "$4,5001 a year")]:
        read_file(ctx, path)
        fault = quotes_fault(ctx.workspace, [Source(source=path, quote=quote)], [])
        assert (fault is None) == ("5001" not in quote)


def test_without_ocr_each_picture_says_that_it_was_not_read(without_ocr):
    letter = docx.Document()
    letter.add_picture(BytesIO(image(size=(50, 50))))
    letter.add_picture(BytesIO(image()))
    letter.save(buffer := BytesIO())
    files = {"a.pdf": pdf("One", PICTURE + at(9, 9, "Stamp")), "b.docx": buffer.getvalue(), "c.jpg": image(kind="JPEG")}
    ctx = context_of(files)
    assert "[page 2]\nStamp\n[not read: picture 1, a page that is an image; it needs OCR" in read_file(ctx, "a.pdf")
    assert read_file(ctx, "b.docx").count("[not read: picture") == 1
    assert [(each["path"], each["place"]) for each in search_files(ctx, "picture")] == [
        (each, "not searched") for each in files
    ]


@pytest.mark.parametrize("encoding", ["base64", "quoted-printable", "8bit"])
@pytest.mark.parametrize("charset", ["utf-8", "iso-8859-15"])
def test_mail_is_decoded_with_its_attachments(encoding, charset):
    mail, forwarded = EmailMessage(), EmailMessage()
    mail["Subject"], forwarded["Subject"] = "Gebühr", "Earlier"
    forwarded.set_content("It was less.")
    mail.set_content("See the HTML.")
    mail.add_alternative("<p>It is €2.5 a day.", subtype="html", charset=charset, cte=encoding)
    mail.add_attachment(pdf("Net 30."), "application", "pdf", filename="Frist ü.pdf")
    mail.add_attachment(b"cut", "application", "pdf", filename="cut.pdf")
    mail.add_attachment(forwarded)
    ctx = context_of({"a.eml": mail.as_bytes(), "b.mbox": (b"From a Mon Jan 1 10:00:00 2024\n" + mail.as_bytes()) * 2})
    text = read_file(ctx, "a.eml")
    assert text.startswith("Subject: Gebühr\n\nIt is €2.5 a day.\n\n[file Frist ü.pdf]\n[page 1]\nNet 30.\n")
    assert "[not read: cut.pdf: it is damaged" in text
    assert text.endswith("[file Earlier.eml]\nSubject: Earlier\n\nIt was less.\n")
    assert read_file(ctx, "b.mbox") == f"{text}\n{text}"
    assert search_files(ctx, "net")[0]["place"] == "file Frist ü.pdf, page 1, line 7"


def test_an_archive_is_read_to_a_bounded_depth():
    nested = archive({"a.txt": "bottom"})
    for _ in range(5):
        nested = archive({"in.zip": nested})
    files = {"q/b.xlsx": workbook(S=[[1, 2]]), "__MACOSX/._b": b"\0\1", "deep.zip": nested}
    text = document_text("a.zip", archive(files))
    assert text.startswith("[file q/b.xlsx]\n[sheet S]\n1 | 2\n\n[file deep.zip]")
    assert "4 deep, are unpacked" in text
    assert "bottom" not in text


@pytest.mark.parametrize("path", ["a.zip", "a.docx", "a.xlsx", "a.pptx"])
def test_what_unpacks_to_too_much_is_refused_by_its_stated_size(path):
    buffer = BytesIO({"a.xlsx": workbook(S=[[1]]), "a.pptx": saved("deck.pptx")}.get(path, saved("lease.docx")))
    with zipfile.ZipFile(buffer, "a") as packed:
        packed.writestr("large", "")
        packed.getinfo("large").file_size = 600_000_000
    with pytest.raises(ToolError, match=r"unpacks to 600,.* over the limit of 500,000,000"):
        document_text(path, buffer.getvalue())


def test_markdown_becomes_a_word_document_that_reads_back():
    markdown = "# Memo\n\nIt costs **$5**[^1], says [the list](<price list.md>).\n\n"
    markdown += "1. One\n2. Two\n   - Deep\n\nThen:\n\n1. Again\n\n| Item | Sum |\n|---|--:|\n| <b>a</b> | 5 |\n\n"
    markdown += "[^1]: [Acme](https://acme.example/p), page 2\n[^2]: Unused \x01"
    ctx = context_of({})
    for path in ("a.docx", "b.docx"):
        write_file(ctx, path, markdown)
    assert ctx.read_bytes("a.docx") == ctx.read_bytes("b.docx")
    assert " ".join(read_file(ctx, "a.docx").split()) == (
        "# Memo It costs $5[1], says the list (price list.md). 1. One 2. Two - Deep Then: 1. Again "
        "Item | Sum <b>a</b> | 5 [1] Acme, page 2 [2] Unused \ufffd"
    )
    document = docx.Document(BytesIO(ctx.read_bytes("a.docx")))
    assert [link.url for each in document.paragraphs for link in each.hyperlinks] == ["https://acme.example/p"]
    with pytest.raises(ToolError, match="write a whole"):
        edit_file(ctx, "a.docx", "One", "1")


def test_a_chart_in_a_workbook_gets_a_note():
    book = openpyxl.Workbook()
    book.active.append(["a", 1])
    book.active.add_chart(BarChart())
    book.save(content := BytesIO())
    assert convert("a.xlsx", content.getvalue()).endswith("a | 1\n\n[not read: its charts; save it as PDF for those]\n")


def test_a_scatter_chart_gives_its_points():
    chart = "http://schemas.openxmlformats.org/drawingml/2006/chart"
    drawing = (
        '<w:drawing><wp:inline><a:graphic xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main">'
        f'<a:graphicData uri="{chart}"><c:chart xmlns:c="{chart}" r:id="c"/></a:graphicData></a:graphic>'
        "</wp:inline></w:drawing>"
    )
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/chart"
    link = f'<Relationship Id="c" Type="{kind}" Target="charts/chart1.xml"/></Relationships>'
    content = edited(word("A", "B"), (b"<w:t>B</w:t>", drawing.encode()), (b"</Relationships>", link.encode()))
    point = '<c:{0}><c:numRef><c:numCache><c:pt idx="0"><c:v>{1}</c:v></c:pt></c:numCache></c:numRef></c:{0}>'
    series = f"<c:scatterChart><c:ser>{point.format('xVal', 3)}{point.format('yVal', 88)}</c:ser></c:scatterChart>"
    part = f'<c:chartSpace xmlns:c="{chart}"><c:chart><c:plotArea>{series}</c:plotArea></c:chart></c:chartSpace>'
    with zipfile.ZipFile(buffer := BytesIO(content), "a") as package:
        package.writestr("word/charts/chart1.xml", part)
    assert "3 | 88" in convert("a.docx", buffer.getvalue())


def test_a_pdf_keeps_short_figures_in_their_column_and_says_when_its_layout_is_unsure():
    rows = [(700, "Name", 200, "Sum"), (685, "Al", 210, "10.50"), (670, "Bo", 236, "-")]
    table = b"".join(at(50, y, name) + at(x, y, cell) for y, name, x, cell in rows)
    assert convert("a.pdf", pdf(table)) == "[page 1]\nName | Sum\nAl | 10.50\nBo | -\n"
    assert "[layout unsure: " in convert("a.pdf", pdf(table + at(50, 715, "Who") + at(200, 715, "What")))


def test_a_packed_file_names_its_old_encoding():
    text = "Товар доставляется через десять дней."
    read = convert("a.zip", archive({"a.txt": text.encode("cp1251")}))
    assert read == f"[file a.txt]\n[it is not Unicode, and was read as cp1251]\n{text}\n"
