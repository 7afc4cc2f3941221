"""The dashboard's files, signing in, and help for its forms. None of this is part of the public API."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Header, Request, Response
from pydantic import Base64Bytes, BaseModel

from goalgraph_orchestrator.api.access import (
    Caller,
    Reader,
    Serving,
    Submitter,
    Unauthorised,
    authenticate,
    hash_of,
    recheck,
)
from goalgraph_orchestrator.api.bodies import read_body, read_bytes
from goalgraph_orchestrator.dashboard import pages, sessions
from goalgraph_orchestrator.errors import Forbidden
from goalgraph_orchestrator.goals.admission import max_submission_bytes
from goalgraph_shared.contracts.base import Written
from goalgraph_shared.folder_rules import skipped_among
from goalgraph_shared.jsondata import require_json
from goalgraph_shared.plans.yaml_reader import BrokenDocument, read_yaml
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.text import decode_text

router = APIRouter(include_in_schema=False)

_BODY_BYTES = 4_096

Proof = Annotated[str, Header(alias=sessions.PROOF_HEADER, min_length=32, max_length=128)]


class SignIn(Written):
    key: str = ""
    code: str | None = None
    """The code comes from a one-time link."""


class Folder(Written):
    paths: list[str]
    gitignores: dict[str, Base64Bytes]
    """The content of each `.gitignore`, by its folder."""


class Identity(BaseModel):
    name: str
    tenant: str
    scopes: list[str]
    is_operator: bool


def _identity(caller: Caller) -> Identity:
    return Identity(
        name=caller.name, tenant=caller.tenant, scopes=sorted(caller.scopes), is_operator=caller.is_operator
    )


@router.get("/")
async def get_page() -> Response:
    return pages.page()


@router.get("/assets/{path:path}")
async def get_asset(request: Request, path: str) -> Response:
    return await pages.asset(request, path)


@router.get("/session")
async def get_session(caller: Reader) -> Identity:
    return _identity(caller)


@router.post("/session")
async def sign_in(request: Request, response: Response, service: Serving, proof: Proof) -> Identity:
    given = await read_body(request, SignIn, _BODY_BYTES)
    key_hash: str | None
    if given.code is None:
        key_hash = hash_of(given.key.strip())
    else:
        key_hash = await sessions.use_link_code(service, given.code)
    if key_hash is None:
        raise Unauthorised("this link has been used or has expired; sign in with a key")
    try:
        caller = await recheck(service, key_hash)
    except Unauthorised:
        raise Unauthorised("the key is not valid; it may be mistyped, expired or revoked") from None
    if "read" not in caller.scopes:
        raise Forbidden("the dashboard needs a key with the scope 'read'")
    response.set_cookie(
        sessions.cookie_name(request),
        await sessions.open_session(service, key_hash, proof),
        max_age=sessions.SESSION_SECONDS,
        httponly=True,
        samesite="strict",
        # Behind a proxy that ends TLS, only the browser knows the scheme.
        secure=request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:"),
    )
    return _identity(caller)


@router.delete("/session", status_code=204)
async def sign_out(request: Request, response: Response, service: Serving, proof: Proof) -> None:
    await sessions.close_session(service, request)
    response.delete_cookie(sessions.cookie_name(request), httponly=True, samesite="strict")


@router.post("/session/links", status_code=201)
async def make_link(service: Serving, authorization: Annotated[str, Header()] = "") -> dict[str, str]:
    """Only a key makes a link: a session must not be able to outlive its sign-out."""
    caller = await authenticate(service, authorization.removeprefix("Bearer "))
    # In the fragment, the code reaches no proxy's log.
    return {"path": f"/#/sign-in/{await sessions.make_link_code(service, caller.key_hash)}"}


@router.post("/forms/folder")
async def sift_folder(request: Request, caller: Submitter, service: Serving) -> dict[str, str]:
    """What the command line would leave out of a folder, by its names alone."""
    folder = await read_body(request, Folder, max_submission_bytes(service.settings.limits))
    return await asyncio.to_thread(skipped_among, folder.paths, folder.gitignores)


@router.post("/forms/yaml")
async def read_typed_yaml(request: Request, caller: Submitter, service: Serving) -> Any:
    """The body as JSON, read as a plan's file would be."""
    limits = service.settings.limits
    text = decode_text(await read_bytes(request, limits.plan_bytes))
    try:
        data = await asyncio.to_thread(read_yaml, text, limits)
    except BrokenDocument as error:
        raise InvalidInput(f"line {error.line}: {error}") from None
    require_json(data, limits.nesting)
    return data
