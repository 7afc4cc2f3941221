"""Mail, with its attachments."""

import email
import email.policy
import mimetypes
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any

import icalendar

from goalgraph_shared.text import WORLDWIDE, decode_text
from goalgraph_workers.files.readers import outlook
from goalgraph_workers.files.readers.document import OLE_MAGIC
from goalgraph_workers.files.readers.html import visible_text
from goalgraph_workers.files.readers.reading import Reading

_HEADERS = ("From", "To", "Cc", "Bcc", "Date", "Subject")
_EVENT = {
    "METHOD": "Invitation",
    "SUMMARY": "Event",
    "DTSTART": "Start",
    "DTEND": "End",
    "DURATION": "Duration",
    "RRULE": "Repeats",
    "LOCATION": "Place",
    "DESCRIPTION": "Details",
}
_NEXT_MAIL = re.compile(rb"(?m)^From \S+ .*\d\d:\d\d.*\n")


def read(path: str, content: bytes, reading: Reading) -> str:
    if content.startswith(OLE_MAGIC):
        return "\n\n".join(outlook.read(content, reading))
    content = content.removeprefix(b"\xef\xbb\xbf")
    mails = [content]
    if content.startswith(b"From "):  # It is a mailbox.
        mails = _NEXT_MAIL.split(content)
    messages = (email.message_from_bytes(each.lstrip(), policy=email.policy.default) for each in mails if each)
    return "\n\n".join(text for message in messages for text in _message(message, reading) if text)


def _message(message: Any, reading: Reading) -> Iterator[str]:
    yield "\n".join(f"{name}: {message[name]}" for name in _HEADERS if message[name])
    for part in sorted(_parts(message), key=lambda part: not _is_body(part)):
        kind = part.get_content_type()
        if _is_body(part) and kind == "text/html":
            yield visible_text(_text(part))
        elif _is_body(part):
            yield _text(part).strip()
        elif kind == "text/calendar":
            yield _invitation(_text(part))
        elif kind == "message/rfc822":
            yield reading.packed(f"{part.get_content()['Subject'] or 'mail'}.eml", part.get_content().as_bytes)
        elif kind.startswith("image/") and part.get_content_disposition() != "attachment":
            yield reading.embedded(part.get_content())
        elif not kind.endswith("-signature"):
            yield _attachment(part, reading)


def _invitation(source: str) -> str:
    lines = []
    with suppress(ValueError):
        calendar = icalendar.Calendar.from_ical(source)
        for part in (calendar, *calendar.walk("VEVENT")):
            lines += [f"{label}: {_shown(part[name])}" for name, label in _EVENT.items() if name in part]
        if calendar.walk("VEVENT"):
            return "\n".join(lines)
    return source.strip()


def _shown(value: Any) -> str:
    if isinstance(getattr(value, "dt", None), datetime):
        return f"{value.dt:%Y-%m-%d %H:%M} {value.params.get('TZID') or value.dt.tzname() or ''}".strip()
    if isinstance(value, dict):  # It is a rule of repetition.
        return ";".join(f"{key}={','.join(map(str, each))}" for key, each in value.items())
    return str(getattr(value, "dt", value))


def _attachment(part: Any, reading: Reading) -> str:
    name = part.get_filename() or "attachment"
    if "." not in name:
        name += mimetypes.guess_extension(part.get_content_type()) or ""
    if part.is_multipart():
        return reading.packed(name, part.as_bytes)
    return reading.packed(name, partial(part.get_payload, decode=True))


def _parts(part: Any) -> Iterator[Any]:
    if part.get_content_maintype() != "multipart" or not part.is_multipart():
        yield part
        return
    children = list(part.iter_parts())
    if part.get_content_subtype() == "alternative":  # The last one is the richest, but an invitation adds to it.
        invitations = [each for each in children if each.get_content_type() == "text/calendar"]
        children = [each for each in children if each not in invitations][-1:] + invitations
    for child in children:
        yield from _parts(child)


def _is_body(part: Any) -> bool:
    return part.get_content_type() in ("text/plain", "text/html") and not part.get_filename()


def _text(part: Any) -> str:
    with suppress(LookupError, UnicodeDecodeError):  # The declared encoding is often missing or wrong.
        return str(part.get_content(errors="strict"))
    return decode_text(part.get_payload(decode=True), WORLDWIDE)
