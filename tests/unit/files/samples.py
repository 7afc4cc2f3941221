"""Small documents, made on the spot."""

import io

import docx
import openpyxl
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject


def _saved(save):
    save(buffer := io.BytesIO())
    return buffer.getvalue()


def _named(**fields):
    return DictionaryObject({NameObject(f"/{name}"): value for name, value in fields.items()})


def pdf(*pages, password=None):
    """A page that is None holds only a picture."""
    writer = PdfWriter()
    font = _named(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in pages:
        page, stream = writer.add_blank_page(600, 800), DecodedStreamObject()
        picture = "BI /W 1 /H 1 /BPC 8 /CS /G ID x EI "
        stream.set_data((picture if text is None else f"BT /F 12 Tf 50 700 Td ({text}) Tj ET").encode())
        page[NameObject("/Resources")] = _named(Font=_named(F=font))
        page.replace_contents(stream)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    return _saved(writer.write)


def word(heading, paragraph, *rows):
    document = docx.Document()
    document.add_heading(heading)
    document.add_paragraph(paragraph)
    for row in rows:
        for cell, text in zip(document.add_table(1, len(row)).rows[0].cells, row, strict=True):
            cell.text = text
    return _saved(document.save)


def workbook(**sheets):
    """A cell may be a pair of a value and its number format."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for number, row in enumerate(rows, 1):
            for column, given in enumerate(row, 1):
                cell = sheet.cell(number, column)
                cell.value, cell.number_format = given if isinstance(given, tuple) else (given, "General")
    return _saved(book.save)
