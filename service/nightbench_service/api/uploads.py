"""Sending results and ancestry."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Request, Response
from pydantic import ValidationError
from starlette.datastructures import FormData, UploadFile

from nightbench_schemas.api import CommitList, CommitReceipt, UploadFields, UploadReceipt
from nightbench_service.api.dependencies import Caller, FirstUseRule, ServiceDep
from nightbench_service.api.waiting import when_current
from nightbench_service.errors import InvalidError, describe_faults
from nightbench_service.ingest import uploads
from nightbench_snapshots.files import SnapshotFile
from nightbench_snapshots.parsing.dates import parse_date

router = APIRouter(tags=["uploads"])

T = TypeVar("T")

# Threads cannot read uploads in parallel. Several at once would only add up their memory and crowd out the pages.
_UPLOAD_THREAD = ThreadPoolExecutor(1, "uploads")


async def in_turn(store: Callable[[], T]) -> T:
    """Stores uploads one at a time. Those that queue hold no thread."""
    return await asyncio.get_running_loop().run_in_executor(_UPLOAD_THREAD, store)


def _form_schema() -> dict[str, Any]:
    files = {
        "type": "array",
        "minItems": 1,
        "items": {"type": "string", "format": "binary"},
        "description": "The files of a snapshot, or archives of them.",
    }
    fields = UploadFields.model_json_schema()["properties"]
    schema = {"type": "object", "required": ["files"], "properties": {"files": files, **fields}}
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}}


# The form is read here rather than by FastAPI, which would spool it to disk before it checks the token.
@router.post(
    "/projects/{p}/runs",
    status_code=201,
    responses={200: {"model": UploadReceipt, "description": "This upload was already stored."}},
    openapi_extra=_form_schema(),
)
async def upload_run(
    request: Request,
    response: Response,
    service: ServiceDep,
    caller: Caller,
    project: Annotated[str, Depends(FirstUseRule("upload_pull_request"))],
) -> UploadReceipt:
    """Stores a snapshot, whole or not at all, and answers once its report can be read. Safe to repeat."""
    async with request.form(max_files=service.config.max_files) as form:
        fields, files = _fields(form), files_of(form)
        unknown = [name for name in form if name != "files" and name not in UploadFields.model_fields]
        stored = await in_turn(partial(uploads.ingest, service, caller, project, files, fields))
    receipt = await when_current(uploads.receipt_for, service, stored)
    # Not refused, so that a newer client can upload to an older service.
    receipt.warnings += [f"The field {name[:60]!r} is unknown, and was ignored." for name in unknown[:10]]
    response.status_code = 201 if receipt.created else 200
    return receipt


@router.post("/projects/{p}/commits")
def upload_commits(
    service: ServiceDep, caller: Caller, project: Annotated[str, Depends(FirstUseRule("upload"))], ancestry: CommitList
) -> CommitReceipt:
    """Keeps commits that have no results, so that they can be suspects of a later run. Safe to repeat."""
    return uploads.ingest_commits(service, caller, project, ancestry)


def _fields(form: FormData) -> UploadFields:
    # CI scripts send a variable that is unset as an empty field.
    fields: dict[str, object] = {name: value for name, value in form.items() if value != ""}
    # A date may be spelt as git or `date` prints it. A bare number is left for the model to refuse.
    if isinstance(date := fields.get("date"), str) and not date.lstrip("+-").replace(".", "", 1).isdigit():
        try:
            fields["date"] = parse_date(date)
        except ValueError as error:
            raise InvalidError(f"date: it {error}") from None
    try:
        return UploadFields.model_validate(fields)
    except ValidationError as error:
        raise InvalidError(describe_faults(error.errors())) from None


def files_of(form: FormData) -> Iterator[SnapshotFile]:
    """Read when they are asked for, with the form still open, so that an upload waits for its turn on the disk."""
    parts = form.getlist("files")
    files = [part for part in parts if isinstance(part, UploadFile)]
    if not files or len(files) < len(parts):
        raise InvalidError("files: send each file as a multipart part named `files`, with a file name")
    return (SnapshotFile(file.filename or "unnamed", file.file.read()) for file in files)
