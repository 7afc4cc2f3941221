"""Addresses in the dashboard. They hold no credential, so whoever follows one has to sign in."""

from urllib.parse import urlencode


def request_link(public_url: str, request_id: str) -> str:
    return f"{public_url.rstrip('/')}/#/requests/{request_id}"


def requests_link(public_url: str, goal_id: str | None = None, *, decided: bool = False) -> str:
    """Gives the list of one goal's requests, or of all."""
    query = {}
    if goal_id is not None:
        query["goal"] = goal_id
    if decided:
        query["state"] = "decided"
    return f"{public_url.rstrip('/')}/#/requests?{urlencode(query)}".removesuffix("?")
