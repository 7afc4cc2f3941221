"""Mail keeps its script, its recipients, and an invitation's time and place."""

from datetime import datetime, timedelta
from email.message import EmailMessage

import pytest

from goalgraph_workers.files.readers.formats import convert
from tests.unit.files.samples import outlook


@pytest.mark.parametrize(
    ("code_pages", "encoding", "text"),
    [
        ({0x3FDE: 950}, "cp950", "下週出貨"),
        ({0x3FFD: 1253, 0x3FDE: 65001}, "cp1253", "Τιμολόγιο"),
        ({0x3FDE: 1251}, "cp1251", "Отчёт готов"),
        ({0x3FDE: 20866}, "cp1251", "Отчёт за неделю готов и отправлен"),
    ],
)
def test_outlook_mail_keeps_its_code_page(code_pages, encoding, text):
    narrow = text.encode(encoding)
    read = convert("a.msg", outlook({**code_pages, 0x37: narrow, 0x1000: narrow}, {0x3001: narrow}))
    assert read.startswith(f"To: {text}\nSubject: {text}\n") and read.endswith(f"\n{text}\n")
    assert ("read as cp1251" in read) == (20866 in code_pages.values())


def test_an_html_body_has_a_code_page_of_its_own():
    mail = outlook({0x3FFD: 932, 0x3FDE: 50220, 0x1013: bytearray("<p>請求書".encode("iso2022-jp"))})
    assert convert("a.msg", mail) == "請求書\n"


def test_copies_and_blind_copies_are_told_apart():
    people = [{0xC15: kind, 0x3001: name, 0x39FE: f"{name}@x.org"} for kind, name in [(3, "c"), (1, "a"), (2, "b")]]
    head = "To: a <a@x.org>\nCc: b <b@x.org>\nBcc: c <c@x.org>"
    assert convert("a.msg", outlook({0x1000: "Hello"}, *people)) == f"{head}\n\nHello\n"


def test_an_appointment_has_its_time_and_place():
    ticks = (datetime(2026, 5, 4, 9, 30) - datetime(1601, 1, 1)) // timedelta(microseconds=1) * 10
    item = outlook({0x8000: ticks, 0x8001: "Hall 2", 0x1000: "Come"}, named=[0x820D, 0x8208])
    assert convert("a.msg", item) == "Start: 2026-05-04 09:30 UTC\nPlace: Hall 2\n\nCome\n"


@pytest.mark.parametrize(
    ("start", "shown"),
    [
        (":20260504T093000Z", "2026-05-04 09:30 UTC"),
        (";TZID=Europe/Oslo:20260504T093000", "2026-05-04 09:30 Europe/Oslo"),
        (";TZID=W. Europe Standard Time:20260504T093000", "2026-05-04 09:30 W. Europe Standard Time"),
        (";VALUE=DATE:20260504", "2026-05-04"),
    ],
)
def test_an_invitation_has_its_time_and_place(start, shown):
    mail = EmailMessage()
    mail.set_content("Come")
    event = f"BEGIN:VEVENT\nDTSTART{start}\nRRULE:FREQ=WEEKLY\nLOCATION:Hall\n  2\\, left\nEND:VEVENT"
    mail.add_alternative(f"BEGIN:VCALENDAR\n{event}\nEND:VCALENDAR\n", subtype="calendar")
    assert convert("a.eml", mail.as_bytes()) == f"Come\n\nStart: {shown}\nRepeats: FREQ=WEEKLY\nPlace: Hall 2, left\n"
