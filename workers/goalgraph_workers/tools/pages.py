"""GET requests that reach only listed hosts, within limits on size and time."""

import asyncio
import json
import socket
import ssl
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cache
from ipaddress import ip_address
from typing import Any

import httpx2

from goalgraph_shared.hosts import Address, Hosts
from goalgraph_shared.settings.tables import WebSettings
from goalgraph_shared.text import describe_error, detect_encoding, shorten
from goalgraph_shared.toolkit import RetryableError, ToolError
from goalgraph_workers.files.readers import document_text

Resolver = Callable[[str], Awaitable[list[Address]]]

_MAX_REDIRECTS = 5
_MAX_URL_CHARS = 4_000
_CONNECT_SECONDS = 10
_HEADERS = {"User-Agent": "goalgraph", "Accept-Encoding": "gzip"}
_SUFFIXES = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "application/pdf": ".pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": ".xlsx",
    "application/vnd.openxmlformats-officedocument.presentationml.presentation": ".pptx",
    "application/vnd.oasis.opendocument.text": ".odt",
    "application/vnd.oasis.opendocument.spreadsheet": ".ods",
    "application/msword": ".doc",
    "application/vnd.ms-excel": ".xls",
    "application/rtf": ".rtf",
    "application/epub+zip": ".epub",
}


@dataclass(frozen=True)
class Page:
    url: str
    content_type: str
    content: bytes

    def text(self) -> str:
        content, suffix = self.content, _SUFFIXES.get(self.content_type.partition(";")[0].strip().lower(), ".txt")
        if content.startswith(b"%PDF-"):
            suffix = ".pdf"
        elif suffix in (".html", ".txt"):
            headers = {b"Content-Type": self.content_type.encode()}
            text = httpx2.Response(200, headers=headers, content=content, default_encoding=detect_encoding).text
            content = text.encode("utf-8-sig")  # With the mark, it outranks what the page says of itself.
        try:
            return document_text(f"page{suffix}", content)
        except ToolError as error:
            raise ToolError(str(error).replace(f"page{suffix}", self.url, 1)) from None


async def resolve_name(host: str) -> list[Address]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(ip_address(each[4][0]) for each in found))


async def fetch(address: str, hosts: list[str], limits: WebSettings, resolve: Resolver = resolve_name) -> Page:
    """Raises `ToolError` for a refusal or a lasting fault, and `RetryableError` for a passing one."""
    url = _parsed(address)
    async with _within_time(address, limits):
        for _ in range(_MAX_REDIRECTS + 1):
            async with _get_pinned(url, await _permitted_addresses(url, hosts, resolve)) as response:
                if not response.has_redirect_location:
                    content = await _body(response, str(url), limits)
                    return Page(str(url), response.headers.get("Content-Type", ""), content)
            url = _parsed(response.headers["Location"], url)
    raise ToolError(f"{address} redirects more than {_MAX_REDIRECTS} times")


async def search(query: str, settings: WebSettings) -> list[dict[str, Any]]:
    """Ask SearXNG. Its address comes from the settings, so it may be private, and may hold a password."""
    url, name = f"{str(settings.search_url).rstrip('/').removesuffix('/search')}/search", "the search provider"
    async with (
        _within_time(name, settings),
        httpx2.AsyncClient(verify=_tls(), headers=_HEADERS, timeout=None, trust_env=False) as client,
        client.stream("GET", url, params={"q": query, "format": "json"}) as response,
    ):
        try:
            if response.status_code != 403:
                found = json.loads(await _body(response, name, settings))
                hits = [each for each in found["results"] if isinstance(each, dict) and each.get("url")]
                if not hits and (blocked := found.get("unresponsive_engines")):
                    reasons = shorten(", ".join(f"{engine} ({why})" for engine, why, *_ in blocked), 500)
                    raise RetryableError(f"{name} got no answer from its engines: {reasons}")
                return hits
        except (ValueError, KeyError, TypeError):
            pass
    raise ToolError(f"{name} gave no JSON; check web.search_url, and add json to search.formats in SearXNG's settings")


def _parsed(address: str, base: httpx2.URL | None = None) -> httpx2.URL:
    try:
        url = base.join(address) if base else httpx2.URL(address.strip())
        is_web = url.scheme in ("http", "https") and url.host and (url.port or 0) < 65_536
    except (httpx2.InvalidURL, ValueError):
        is_web = False
    if not is_web or len(address) > _MAX_URL_CHARS or url.userinfo:
        raise ToolError(
            f"refused: {shorten(address, 200)!r} is not a plain http:// or https:// address "
            f"of at most {_MAX_URL_CHARS:,} characters, without a user name"
        )
    return url.copy_with(fragment=None)


async def _permitted_addresses(url: httpx2.URL, entries: list[str], resolve: Resolver) -> list[Address]:
    host, hosts = url.raw_host.decode(), Hosts(entries, url.port or (443 if url.scheme == "https" else 80))
    # Before the look-up, because a name that is looked up has already left the machine.
    if not hosts.allows_name(host):
        raise ToolError(f"refused: {url.netloc.decode()} is not among this role's hosts: {', '.join(entries)}")
    try:
        addresses = [ip_address(host)]
    except ValueError:
        try:
            addresses = await resolve(host)
        except (OSError, UnicodeError):
            raise RetryableError(f"the name {host} could not be resolved") from None
    if not all(hosts.allows_address(host, each) for each in addresses):
        raise ToolError(f"refused: {host} has an address that is not public, and the role's hosts do not list it")
    return addresses


@asynccontextmanager
async def _get_pinned(url: httpx2.URL, addresses: list[Address]) -> AsyncIterator[httpx2.Response]:
    """Connect to an address that was checked. A second look-up of the name could give another."""
    # The bare transport uses no proxy, keeps no cookie and follows no redirect.
    async with httpx2.AsyncHTTPTransport(verify=_tls()) as transport:
        for address in addresses:
            request = httpx2.Request(
                "GET",
                url.copy_with(host=str(address)),
                headers={**_HEADERS, "Host": url.netloc.decode()},
                extensions={"sni_hostname": url.raw_host.decode(), "timeout": {"connect": _CONNECT_SECONDS}},
            )
            try:
                response = await transport.handle_async_request(request)
                break
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                if address is addresses[-1]:
                    raise
        try:
            yield response
        finally:
            await response.aclose()


async def _body(response: httpx2.Response, name: str, limits: WebSettings) -> bytes:
    if not response.is_success:
        message = f"{name} answered {response.status_code} {httpx2.codes.get_reason_phrase(response.status_code)}"
        if response.status_code in (429, 502, 503, 504):
            wait = response.headers.get("Retry-After", "")
            raise RetryableError(message, retry_after_seconds=float(wait) if wait.isdecimal() else None)
        raise ToolError(message)
    # Unpacked here, a little at a time, so that the limit holds for the unpacked size.
    is_packed = response.headers.get("Content-Encoding", "").lower() in ("gzip", "deflate")
    unpacker, content = zlib.decompressobj(zlib.MAX_WBITS | 32), bytearray()
    async for chunk in response.aiter_raw():
        content += unpacker.decompress(chunk, limits.page_bytes + 1) if is_packed else chunk
        if len(content) > limits.page_bytes:
            raise ToolError(f"{name} is over the limit of {limits.page_bytes:,} bytes (the setting web.page_bytes)")
    return bytes(content)


@asynccontextmanager
async def _within_time(name: str, limits: WebSettings) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(limits.seconds):
            yield
    except TimeoutError:
        raise RetryableError(f"{name} took longer than {limits.seconds:g} s (the setting web.seconds)") from None
    except (httpx2.HTTPError, zlib.error) as error:
        raise RetryableError(f"{name} could not be fetched: {describe_error(error)}") from None


@cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
