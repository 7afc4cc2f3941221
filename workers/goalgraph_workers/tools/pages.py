"""GET requests that reach only listed hosts, within limits on size and time."""

import asyncio
import json
import socket
import ssl
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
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
_DEFAULT_PORTS = {"http": 80, "https": 443}
_RETRYABLE_STATUSES = (429, 502, 503, 504)
_SEARCH_PROVIDER = "the search provider"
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
        suffix = self._suffix()
        content = self.content
        if suffix in (".html", ".txt"):
            # The byte order mark outranks whatever encoding the page itself declares.
            content = self._decode().encode("utf-8-sig")
        name = f"page{suffix}"
        try:
            return document_text(name, content)
        except ToolError as error:
            raise ToolError(str(error).replace(name, self.url, 1)) from None

    def _suffix(self) -> str:
        if self.content.startswith(b"%PDF-"):
            return ".pdf"
        media_type = self.content_type.partition(";")[0].strip().lower()
        return _SUFFIXES.get(media_type, ".txt")

    def _decode(self) -> str:
        headers = {b"Content-Type": self.content_type.encode()}
        return httpx2.Response(200, headers=headers, content=self.content, default_encoding=detect_encoding).text


async def resolve_name(host: str) -> list[Address]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    addresses = [ip_address(socket_address[0]) for *_, socket_address in found]
    return list(dict.fromkeys(addresses))


async def fetch(address: str, hosts: list[str], limits: WebSettings, resolve: Resolver = resolve_name) -> Page:
    """Get a page. A refusal or a lasting fault raises `ToolError`, and a passing fault raises `RetryableError`."""
    url = _parse_url(address)
    async with _within_time(address, limits):
        for _ in range(_MAX_REDIRECTS + 1):
            addresses = await _permitted_addresses(url, hosts, resolve)
            async with _get_pinned(url, addresses) as response:
                if not response.has_redirect_location:
                    content = await _read_body(response, str(url), limits)
                    return Page(str(url), response.headers.get("Content-Type", ""), content)
            url = _parse_url(response.headers["Location"], url)
    raise ToolError(f"{address} redirects more than {_MAX_REDIRECTS} times")


async def search(query: str, settings: WebSettings) -> list[dict[str, Any]]:
    """Ask SearXNG. Its address comes from the settings, so it may be private, and may hold a password."""
    base_url = str(settings.search_url).rstrip("/").removesuffix("/search")
    async with (
        _within_time(_SEARCH_PROVIDER, settings),
        httpx2.AsyncClient(verify=_tls(), headers=_HEADERS, timeout=None, trust_env=False) as client,
        client.stream("GET", f"{base_url}/search", params={"q": query, "format": "json"}) as response,
    ):
        # SearXNG answers 403 when its JSON format is switched off.
        if response.status_code != 403:
            with suppress(ValueError, KeyError, TypeError):
                body = await _read_body(response, _SEARCH_PROVIDER, settings)
                return _search_hits(json.loads(body))
    raise ToolError(
        f"{_SEARCH_PROVIDER} gave no JSON; check web.search_url, and add json to search.formats in SearXNG's settings"
    )


def _search_hits(answer: Any) -> list[dict[str, Any]]:
    hits = [hit for hit in answer["results"] if isinstance(hit, dict) and hit.get("url")]
    failed_engines = answer.get("unresponsive_engines")
    if failed_engines and not hits:
        reasons = ", ".join(f"{engine} ({reason})" for engine, reason, *_ in failed_engines)
        raise RetryableError(f"{_SEARCH_PROVIDER} got no answer from its engines: {shorten(reasons, 500)}")
    return hits


def _parse_url(address: str, base: httpx2.URL | None = None) -> httpx2.URL:
    """Parse an address, which is relative to `base` if it came in a redirect."""
    with suppress(httpx2.InvalidURL, ValueError):
        url = base.join(address) if base else httpx2.URL(address.strip())
        if len(address) <= _MAX_URL_CHARS and _is_plain_web_url(url):
            return url.copy_with(fragment=None)
    raise ToolError(
        f"refused: {shorten(address, 200)!r} is not a plain http:// or https:// address "
        f"of at most {_MAX_URL_CHARS:,} characters, without a user name"
    )


def _is_plain_web_url(url: httpx2.URL) -> bool:
    if url.scheme not in _DEFAULT_PORTS or not url.host or url.userinfo:
        return False
    return url.port is None or url.port < 65_536


async def _permitted_addresses(url: httpx2.URL, entries: list[str], resolve: Resolver) -> list[Address]:
    host = url.raw_host.decode()
    hosts = Hosts(entries, url.port or _DEFAULT_PORTS[url.scheme])
    # The name is checked before the look-up, because a name that is looked up has already left the machine.
    if not hosts.allows_name(host):
        raise ToolError(f"refused: {url.netloc.decode()} is not among this role's hosts: {', '.join(entries)}")
    addresses = await _addresses_of(host, resolve)
    if not all(hosts.allows_address(host, address) for address in addresses):
        raise ToolError(f"refused: {host} has an address that is not public, and the role's hosts do not list it")
    return addresses


async def _addresses_of(host: str, resolve: Resolver) -> list[Address]:
    with suppress(ValueError):
        return [ip_address(host)]
    try:
        return await resolve(host)
    except (OSError, UnicodeError):
        raise RetryableError(f"the name {host} could not be resolved") from None


@asynccontextmanager
async def _get_pinned(url: httpx2.URL, addresses: list[Address]) -> AsyncIterator[httpx2.Response]:
    """Connect to an address that was checked. A second look-up of the name could give another."""
    # The bare transport uses no proxy, keeps no cookie and follows no redirect.
    async with httpx2.AsyncHTTPTransport(verify=_tls()) as transport:
        for address in addresses:
            try:
                response = await transport.handle_async_request(_pinned_request(url, address))
                break
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                if address is addresses[-1]:
                    raise
        try:
            yield response
        finally:
            await response.aclose()


def _pinned_request(url: httpx2.URL, address: Address) -> httpx2.Request:
    """The request goes to the address, while its Host header and its TLS handshake still carry the name."""
    return httpx2.Request(
        "GET",
        url.copy_with(host=str(address)),
        headers={**_HEADERS, "Host": url.netloc.decode()},
        extensions={"sni_hostname": url.raw_host.decode(), "timeout": {"connect": _CONNECT_SECONDS}},
    )


async def _read_body(response: httpx2.Response, name: str, limits: WebSettings) -> bytes:
    if not response.is_success:
        raise _status_error(response, name)
    # The body is decompressed here, a little at a time, so that the limit applies to its full size.
    is_compressed = response.headers.get("Content-Encoding", "").lower() in ("gzip", "deflate")
    decompressor = zlib.decompressobj(zlib.MAX_WBITS | 32)  # Adding 32 accepts both gzip's header and zlib's.
    content = bytearray()
    async for chunk in response.aiter_raw():
        if is_compressed:
            content += decompressor.decompress(chunk, limits.page_bytes + 1)
        else:
            content += chunk
        if len(content) > limits.page_bytes:
            raise ToolError(f"{name} is over the limit of {limits.page_bytes:,} bytes (the setting web.page_bytes)")
    return bytes(content)


def _status_error(response: httpx2.Response, name: str) -> Exception:
    status = response.status_code
    message = f"{name} answered {status} {httpx2.codes.get_reason_phrase(status)}"
    if status not in _RETRYABLE_STATUSES:
        return ToolError(message)
    retry_after = response.headers.get("Retry-After", "")
    if retry_after.isdecimal():
        return RetryableError(message, retry_after_seconds=float(retry_after))
    return RetryableError(message)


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
