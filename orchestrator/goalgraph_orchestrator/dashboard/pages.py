"""The dashboard's one page and its files, under a strict content security policy."""

import base64
import hashlib
import json
from functools import cache
from pathlib import Path

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

FOLDER = Path(__file__).parent / "static"

_LIBRARIES = {
    "preact": "./assets/vendor/preact/preact.mjs",
    "preact/hooks": "./assets/vendor/preact/hooks.mjs",
    "htm": "./assets/vendor/htm/htm.mjs",
    "dagre": "./assets/vendor/dagre/dagre.esm.js",
    "marked": "./assets/vendor/marked/marked.esm.js",
}
_IMPORT_MAP = json.dumps({"imports": _LIBRARIES})
_IMPORT_MAP_HASH = base64.b64encode(hashlib.sha256(_IMPORT_MAP.encode()).digest()).decode()
_POLICY = (
    "default-src 'none'",
    f"script-src 'self' 'sha256-{_IMPORT_MAP_HASH}'",
    "style-src 'self'",
    "img-src 'self'",
    "font-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With no policy allowed, the browser refuses every way of turning text into markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}

_files = StaticFiles(directory=FOLDER)


def page() -> Response:
    return HTMLResponse(_markup(), headers=_HEADERS)


async def asset(request: Request, path: str) -> Response:
    response = await _files.get_response(path, request.scope)
    response.headers.update(_HEADERS)
    if path.endswith((".js", ".mjs")):
        # The system's table of types may say otherwise, and browsers then refuse the module.
        response.headers["Content-Type"] = "text/javascript; charset=utf-8"
    return response


@cache
def _markup() -> str:
    """Naming every module up front saves a round trip for each level of imports."""
    head = [f'<script type="importmap">{_IMPORT_MAP}</script>']
    for pattern, relation in (("styles/*.css", "stylesheet"), ("**/*.*js", "modulepreload")):
        paths = sorted(path.relative_to(FOLDER).as_posix() for path in FOLDER.glob(pattern))
        head += [f'<link rel="{relation}" href="assets/{path}">' for path in paths]
    return (FOLDER.parent / "index.html").read_text().replace("<!-- assets -->", "\n".join(head))
