"""The one-time link that signs in to the dashboard."""

import json
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit


def sign_in_link(url: str, key: str) -> str:
    """If the service makes no link, its plain address, which asks for a key."""
    try:
        with closing(HTTPConnection(urlsplit(url).netloc, timeout=10)) as connection:
            connection.request("POST", "/session/links", headers={"Authorization": f"Bearer {key}"})
            return f"{url}{json.load(connection.getresponse())['path']}"
    except (OSError, HTTPException, ValueError, KeyError):
        return url
