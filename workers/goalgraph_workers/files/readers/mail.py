"""Mail, with its attachments."""

import email
import email.policy
import mimetypes
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from goalgraph_shared.text import WORLDWIDE, decode_text
from goalgraph_workers.files.readers.document import OLE_MAGIC, not_read
from goalgraph_workers.files.readers.html import visible_text
from goalgraph_workers.files.readers.reading import Reading

_HEADERS = ("From", "To", "Cc", "Bcc", "Date", "Subject")
_NEXT_MAIL = re.compile(rb"(?m)^From \S+ .*\d\d:\d\d.*\n")


def read(path: str, content: bytes, reading: Reading) -> str:
    if content.startswith(OLE_MAGIC):
        return "\n\n".join(_outlook(content, reading))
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
        elif kind == "message/rfc822":
            yield reading.packed(f"{part.get_content()['Subject'] or 'mail'}.eml", part.get_content().as_bytes)
        elif kind.startswith("image/") and part.get_content_disposition() != "attachment":
            yield reading.embedded(part.get_content())
        elif not kind.endswith("-signature"):
            yield _attachment(part, reading)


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
    if part.get_content_subtype() == "alternative":  # The last alternative is the richest.
        children = [each for each in children if each.get_content_type() != "text/calendar"][-1:]
    for child in children:
        yield from _parts(child)


def _is_body(part: Any) -> bool:
    return part.get_content_type() in ("text/plain", "text/html") and not part.get_filename()


def _text(part: Any) -> str:
    with suppress(LookupError, UnicodeDecodeError):  # The declared encoding is often missing or wrong.
        return str(part.get_content(errors="strict"))
    return decode_text(part.get_payload(decode=True), WORLDWIDE)


def _outlook(content: bytes, reading: Reading) -> Iterator[str]:
    from oxmsg import Message

    message = Message.load(content)
    recipients = ", ".join(f"{each.name} <{each.email_address}>" for each in message.recipients)
    headers = {"From": message.sender, "To": recipients, "Date": message.sent_date, "Subject": message.subject}
    yield "\n".join(f"{name}: {value}" for name, value in headers.items() if value)
    body = visible_text(message.html_body or "") or message.body
    yield body or not_read("a body in rich text; save the mail as .eml")
    for each in message.attachments:
        if each.attached_by_value:
            yield reading.packed(each.file_name or "attachment", partial(bytes, each.file_bytes or b""))
        else:
            yield not_read(f"the attached Outlook item {each.file_name or ''}; save it as a file")
