"""The routes that workers call."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Request
from pydantic import ValidationError

from nightbench_schemas.jobs import Job
from nightbench_schemas.leases import Claim, Claimed, Ending, Heartbeat, Instruction, Pace, Pin, Presence, Revisions
from nightbench_schemas.meta import MAX_NUMBER
from nightbench_service.api.dependencies import Caller, ProjectRule, Rule, ServiceDep
from nightbench_service.api.uploads import files_of, in_turn
from nightbench_service.auth.access import Principal
from nightbench_service.errors import InvalidError, describe_faults
from nightbench_service.fleet import leases, presence, results
from nightbench_service.projects import StoredProject

router = APIRouter(tags=["workers"])


class WorkerRule(Rule):
    """For a worker's token of any scope. What it then reaches is limited to that scope."""

    async def __call__(self, caller: Caller) -> Principal:
        self.need_token(caller)
        if not caller.may("work", caller.project_id):
            raise caller.refusal("lacks the permission 'work', which the role `runner` has")
        return caller


AnyWorker = Annotated[Principal, Depends(WorkerRule("work"))]
WorkProject = Annotated[StoredProject, Depends(ProjectRule("work"))]
JobPath = Annotated[int, Path(ge=1, le=MAX_NUMBER, examples=[1], description="The job.")]

_RUN_FORM = {
    "type": "object",
    "required": ["ending", "files"],
    "properties": {
        "ending": {"type": "string", "description": "An `Ending` with the outcome `done`, as JSON."},
        "files": {
            "type": "array",
            "minItems": 1,
            "items": {"type": "string", "format": "binary"},
            "description": "The files of the run's snapshot.",
        },
    },
}


@router.post("/workers/presence")
def report_presence(service: ServiceDep, caller: AnyWorker, worker: Presence) -> Pace:
    """Says that a worker is there, and what it may run."""
    return presence.record_presence(service, caller, worker)


@router.post("/workers/claim")
def claim_job(service: ServiceDep, caller: AnyWorker, claim: Claim) -> Claimed:
    """Takes the most urgent job that the worker may run. Safe to repeat."""
    return leases.claim_job(service, caller, claim)


@router.post("/projects/{p}/jobs/{job}/heartbeat")
def renew_lease(service: ServiceDep, project: WorkProject, job: JobPath, beat: Heartbeat) -> Instruction:
    """Keeps the job, reports its progress, and learns whether to stop."""
    return leases.renew_lease(service, project, job, beat)


@router.post("/projects/{p}/jobs/{job}/revisions")
def pin_revisions(service: ServiceDep, project: WorkProject, job: JobPath, pin: Pin) -> Revisions:
    """Offers the commit and merge base that the job left open. The answer holds the ones to measure."""
    return leases.pin_revisions(service, project, job, pin)


@router.post("/projects/{p}/jobs/{job}/end")
def end_attempt(service: ServiceDep, project: WorkProject, job: JobPath, ending: Ending) -> Job:
    """Ends an attempt that has no run to store. Safe to repeat."""
    return results.end_attempt(service, project, job, ending)


@router.post(
    "/projects/{p}/jobs/{job}/runs",
    openapi_extra={"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _RUN_FORM}}}},
)
async def store_job_run(
    request: Request, service: ServiceDep, project: WorkProject, caller: Caller, job: JobPath
) -> Job:
    """Stores the job's run and ends the job, both or neither. Safe to repeat; 409 if another attempt was first."""
    async with request.form(max_files=service.config.max_files) as form:
        ending, files = _ending(form.get("ending")), files_of(form)
        return await in_turn(partial(results.store_run, service, project, caller, job, ending, files))


def _ending(text: object) -> Ending:
    try:
        return Ending.model_validate_json(text if isinstance(text, str) else "")
    except ValidationError as error:
        raise InvalidError(f"ending: {describe_faults(error.errors())}") from None
