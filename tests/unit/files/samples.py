"""Small documents, made on the spot."""

import io
import struct
import zipfile
from pathlib import Path

import docx
import openpyxl
from PIL import Image, ImageDraw
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject


def saved(name):
    """A file as an office program saved it."""
    return (Path(__file__).parent / "saved" / name).read_bytes()


def _saved(save):
    save(buffer := io.BytesIO())
    return buffer.getvalue()


def _named(**fields):
    return DictionaryObject({NameObject(f"/{name}"): value for name, value in fields.items()})


PICTURE = b"q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q "


def at(x, y, text, size=12):
    return f"BT /F {size} Tf {x} {y} Td ({text}) Tj ET ".encode()


def pdf(*pages, password=None, annotations=()):
    """A page is a line of text, or the bytes that draw it."""
    writer = PdfWriter()
    font = _named(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for content in pages:
        page, stream = writer.add_blank_page(600, 800), DecodedStreamObject()
        stream.set_data(content if isinstance(content, bytes) else at(50, 700, content))
        page[NameObject("/Resources")] = _named(Font=_named(F=font))
        page.replace_contents(stream)
    for each in annotations:
        writer.add_annotation(0, each)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    return _saved(writer.write)


def archive(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in files.items():
            packed.writestr(name, content)
    return buffer.getvalue()


def edited(content, *changes):
    """An Office file with pairs of old and new bytes replaced in all of its parts."""
    packed = zipfile.ZipFile(io.BytesIO(content))
    parts = {name: packed.read(name) for name in packed.namelist()}
    for old, new in changes:
        assert any(old in part for part in parts.values())
        parts = {name: part.replace(old, new) for name, part in parts.items()}
    return archive(parts)


def strict(content):
    return edited(
        content,
        (
            b"schemas.openxmlformats.org/officeDocument/2006/relationships",
            b"purl.oclc.org/ooxml/officeDocument/relationships",
        ),
        (b"ml/2006/main", b"ml/main"),
        *(
            (b"schemas.openxmlformats.org/%bml/main" % kind, b"purl.oclc.org/ooxml/%bml/main" % kind)
            for folder, kind in (
                (b"word/", b"wordprocessing"),
                (b"xl/", b"spreadsheet"),
                (b"ppt/", b"presentation"),
                (b"ppt/", b"drawing"),
            )
            if folder + b"_rels" in content
        ),
    )


def image(text="", kind="PNG", size=(640, 240)):
    picture = Image.new("RGB", size, "white")
    ImageDraw.Draw(picture).multiline_text((30, 30), text, "black", font_size=32, spacing=16)
    return _saved(lambda buffer: picture.save(buffer, kind))


def binary_workbook(*rows):
    """XLSB, which no free program writes: records of a type, a length and a body."""

    def record(kind, body=b""):
        return bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7]) + bytes([len(body)]) + body

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    cells = b"".join(
        record(0, struct.pack("<I13x", number))
        + b"".join(
            record(6, struct.pack("<I4x", column) + text(cell))
            if isinstance(cell, str)
            else record(5, struct.pack("<I4xd", column, cell))
            for column, cell in enumerate(row)
        )
        for number, row in enumerate(rows)
    )
    size = record(148, struct.pack("<4I", 0, len(rows) - 1, 0, len(rows[0]) - 1))
    link = '<Relationships><Relationship Id="r" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/{}" Target="{}"/></Relationships>'  # noqa: E501
    return archive(
        {
            "_rels/.rels": link.format("officeDocument", "xl/workbook.bin"),
            "xl/_rels/workbook.bin.rels": link.format("worksheet", "worksheets/sheet1.bin"),
            "xl/workbook.bin": record(156, bytes(8) + text("r") + text("Data")) + record(144) + record(132),
            "xl/worksheets/sheet1.bin": record(129) + size + record(145) + cells + record(146) + record(130),
        }
    )


def word(heading, paragraph, *rows):
    document = docx.Document()
    document.add_heading(heading)
    document.add_paragraph(paragraph)
    for row in rows:
        for cell, text in zip(document.add_table(1, len(row)).rows[0].cells, row, strict=True):
            cell.text = text
    return _saved(document.save)


def workbook(*merged, **sheets):
    """A cell may be a pair of a value and its number format."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for number, row in enumerate(rows, 1):
            for column, given in enumerate(row, 1):
                cell = sheet.cell(number, column)
                cell.value, cell.number_format = given if isinstance(given, tuple) else (given, "General")
        for cells in merged:
            sheet.merge_cells(cells)
    return _saved(book.save)


def outlook(properties, *recipients, named=()):
    """An Outlook item. A property is a number, a text, bytes in a code page, or a bytearray, by its id."""

    def storage(given, head):
        streams = {}
        numbers = bytes(head)
        for key, value in given.items():
            if isinstance(value, int):
                numbers += struct.pack("<HH4xQ", 3, key, value)
            elif isinstance(value, str):
                streams[f"__substg1.0_{key:04X}001F"] = value.encode("utf-16-le")
            else:
                streams[f"__substg1.0_{key:04X}{'001E' if type(value) is bytes else '0102'}"] = bytes(value)
        return streams | {"__properties_version1.0": numbers}

    root = storage(properties, 32)
    root |= {f"__recip_version1.0_#{at:08X}": storage(each, 8) for at, each in enumerate(recipients)}
    listed = b"".join(struct.pack("<IHH", key, 6, index) for index, key in enumerate(named))
    return _compound_file(root | {"__nameid_version1.0": {"__substg1.0_00030102": listed}})


def _compound_file(root):
    """OLE, with one sector of each table, and small streams only."""
    end, free = 0xFFFFFFFE, 0xFFFFFFFF
    entries, small_table, small = [], [], bytearray()

    def chain(table, length):
        start = len(table)
        table += [*range(start + 1, start + length), end][:length]
        return start if length else end

    def add(name, content):
        entry = {"name": name, "kind": 1, "right": free, "child": free, "start": end, "size": 0}
        entries.append(entry)
        number = len(entries) - 1
        if isinstance(content, dict):
            for child in [add(*each) for each in content.items()]:
                entries[child]["right"] = entry["child"]
                entry["child"] = child
        else:
            entry.update(kind=2, start=chain(small_table, -(-len(content) // 64)), size=len(content))
            small.extend(content + bytes(-len(content) % 64))
        return number

    def sector(numbers):
        return struct.pack(f"<{len(numbers)}I", *numbers).ljust(512, b"\xff")

    add("Root Entry", root)
    table = [0xFFFFFFFD, end]
    entries[0].update(kind=5, start=chain(table, -(-len(small) // 512)), size=len(small))
    first_entry = chain(table, -(-len(entries) // 4))
    directory = b"".join(
        struct.pack("<64sHBBI", each["name"].encode("utf-16-le"), 2 * len(each["name"]) + 2, each["kind"], 1, free)
        + struct.pack("<II36xIQ", each["right"], each["child"], each["start"], each["size"])
        for each in entries
    )
    head = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack("<16x5H10x", 0x3E, 3, 0xFFFE, 9, 6)
    head += struct.pack("<9I", 1, first_entry, 0, 4096, 1, 1, end, 0, 0)
    parts = [head.ljust(512, b"\xff"), sector(table), sector(small_table), small, directory]
    return b"".join(part + bytes(-len(part) % 512) for part in parts)
