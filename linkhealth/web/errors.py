"""Errors, as JSON for programs and as pages for people."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from linkhealth.domain.masking import mask
from linkhealth.errors import LinkhealthError, NotFoundError, StoreError
from linkhealth.locale import gettext
from linkhealth.store.conflicts import ConflictError
from linkhealth.web.rendering import local_url, own_path, page, redirect
from linkhealth.web.submissions import AlreadySent, keep_form

_FOR_PROGRAMS = ("/api/", "/badge", "/metrics", "/healthz")
_STATUSES: dict[type, int] = {NotFoundError: 404, ConflictError: 409}


def add_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(AlreadySent)
    def sent_again(request: Request, first: AlreadySent) -> Response:
        return redirect(request, *first.args)

    @app.exception_handler(HTTPException)
    def refused(request: Request, error: HTTPException) -> Response:
        return _error_response(request, error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    def invalid(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"][1:] or first["loc"]))
        return _error_response(request, 422, f"{place}: {first['msg'].removeprefix('Value error, ')}.")

    @app.exception_handler(LinkhealthError)
    def failed(request: Request, error: LinkhealthError) -> Response:
        if not isinstance(error, StoreError):
            return _error_response(request, _STATUSES.get(type(error), 400), str(error))
        is_curator = hasattr(request.state, "curator")
        return _error_response(
            request, 503, str(error) if is_curator else gettext("The database cannot be used at the moment.")
        )

    @app.exception_handler(MemoryError)
    def out_of_memory(request: Request, _: MemoryError) -> Response:
        return _error_response(
            request, 503, gettext("The server ran out of memory. Try again, or ask for less at once.")
        )


async def known_parameters_only(request: Request) -> None:
    """A dependency that refuses the API's unknown parameters, so that a misspelt filter does not pass for no filter."""
    if request.query_params and (methods := request.app.openapi()["paths"].get(request.scope["route"].path)):
        parameters = methods[request.method.lower()].get("parameters", ())
        known = [parameter["name"] for parameter in parameters if parameter["in"] == "query"]
        if unknown := [name for name in request.query_params if name not in known]:
            raise HTTPException(
                422, f"{unknown[0]}: There is no such parameter. It takes {', '.join(known) or 'none'}."
            )


def _error_response(request: Request, status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    # A browser may carry a proxy's Bearer token, but it asks for HTML.
    is_program = "authorization" in request.headers and "text/html" not in request.headers.get("accept", "")
    if request.url.path.startswith(_FOR_PROGRAMS) or (is_program and status == HTTPStatus.UNAUTHORIZED):
        return JSONResponse({"detail": mask(message)}, status, headers)
    fields, curator = getattr(request.state, "fields", []), getattr(request.state, "curator", None)
    # Only a form that one of our pages made is kept or offered again: another site could have made any other.
    owner = request.app.state.authenticator.form_owner(dict(fields).get("form_key", ""))
    if status == HTTPStatus.UNAUTHORIZED:
        wanted = request.url.path + (f"?{request.url.query}" if request.url.query else "")
        if request.method != "GET":
            is_kept = owner and request.url.path != "/sign-out" and _is_from_our_page(request)
            wanted = f"/resend/{keep_form(request, fields)}" if is_kept else own_path(dict(fields).get("back", "/"))
        return redirect(request, local_url("/sign-in", then=wanted if wanted != "/" else ""))
    can_resend = owner and curator and curator.can_write and _is_from_our_page(request)
    shown = {"status": HTTPStatus(status), "message": message, "fields": fields if can_resend else []}
    response = page(request, "error.html", status, **shown)
    response.headers.update(headers or {})
    return response


def _is_from_our_page(request: Request) -> bool:
    return request.headers.get("sec-fetch-site", "same-origin") == "same-origin"
