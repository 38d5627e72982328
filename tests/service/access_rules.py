"""Who may call each route. It is written from docs/access.md, and takes nothing from the code that it checks."""

from dataclasses import dataclass

ROLES = ("read", "pull_request", "upload", "runner", "triage", "admin")
MAIN_JOB = "main job"
"""What a trusted repository's job on the default branch has in place of a role."""


@dataclass(frozen=True)
class Who:
    roles: tuple[str, ...] = (*ROLES, MAIN_JOB)
    scope: str = "project"
    """Where the token must hold: in this `project`, in `all` of them, or in `any`."""
    public: bool = False
    """Everybody may call it too, unless it belongs to a private project."""
    people: bool = False
    """Everybody who has signed in at a provider may call it."""


ANYBODY = Who(scope="any", public=True)
READERS = Who(public=True)
PULL_REQUEST_UPLOADERS = Who(("pull_request", "upload", "runner", "admin", MAIN_JOB))
UPLOADERS = Who(("upload", "runner", "admin", MAIN_JOB))
QUEUERS = Who(("upload", "triage", "admin"))
TRIAGERS = Who(("triage", "admin"))
RUNNERS = Who(("runner", "admin"))
ANY_RUNNER = Who(("runner", "admin"), "any")
ADMINS = Who(("admin",))
SERVICE_ADMINS = Who(("admin",), "all")
PEOPLE = Who((), "any", people=True)
NO_TOKEN_WILL_DO = Who((), "any")

_ROUTES = {
    ANYBODY: """
        GET /healthz
        GET /metrics
        GET /openapi.json
        GET /api/v1/projects
        GET /api/v1/workers
        GET /api/v1/findings/mine
        GET /-/mine
        GET /
        GET /docs
        GET /workers
        GET /favicon.ico
        GET /static/{name}
        GET /signin
        POST /signin
        POST /signout
        GET /signin/{provider}
        GET /signin/{provider}/callback
    """,
    READERS: """
        GET /api/v1/projects/{p}
        GET /api/v1/projects/{p}/runs
        GET /api/v1/projects/{p}/cases
        GET /api/v1/projects/{p}/history
        GET /api/v1/projects/{p}/testbeds
        GET /api/v1/projects/{p}/scorecard
        GET /api/v1/projects/{p}/environment-changes
        GET /api/v1/projects/{p}/commits/{sha}
        GET /api/v1/projects/{p}/commits/{sha}/gate
        GET /api/v1/projects/{p}/compare/{base}...{head}
        GET /api/v1/projects/{p}/findings
        GET /api/v1/projects/{p}/findings/{finding}
        GET /api/v1/projects/{p}/findings/{finding}/issue
        GET /api/v1/projects/{p}/triage
        GET /api/v1/projects/{p}/jobs
        GET /api/v1/projects/{p}/jobs/{job}
        GET /api/v1/projects/{p}/signoff/{sha}
        GET /api/v1/projects/{p}/digest
        GET /api/v1/projects/{p}/digest.md
        GET /api/v1/projects/{p}/digest.atom
        GET /api/v1/projects/{p}/badge.svg
        GET /api/v1/runs/{id}
        GET /api/v1/runs/{id}/report
        GET /api/v1/runs/{id}/cases
        GET /api/v1/runs/{id}/case
        GET /api/v1/runs/{id}/readings
        GET /api/v1/runs/{id}/files/{upload}/{name}
        GET /{p}
        GET /{p}/case
        GET /{p}/commits/{sha}
        GET /{p}/compare
        GET /{p}/compare/{base}...{head}
        GET /{p}/findings
        GET /{p}/findings/{finding}
        GET /{p}/pull/{n}
        GET /{p}/runs
        GET /{p}/runs/{id}
        GET /{p}/triage
        GET /{p}/scorecard
        GET /{p}/op
        GET /{p}/rivals
        GET /{p}/roofline
        GET /{p}/compile
        GET /{p}/health
        GET /{p}/jobs
        GET /{p}/jobs/{job}
        GET /{p}/signoff
        GET /{p}/signoff/{sha}
        GET /{p}/digest
    """,
    PULL_REQUEST_UPLOADERS: "POST /api/v1/projects/{p}/runs",
    UPLOADERS: "POST /api/v1/projects/{p}/commits",
    QUEUERS: """
        POST /api/v1/projects/{p}/jobs
        POST /api/v1/projects/{p}/jobs/{job}/cancel
        POST /api/v1/projects/{p}/jobs/{job}/retry
        POST /{p}/jobs
        POST /{p}/jobs/{job}/cancel
        POST /{p}/jobs/{job}/retry
    """,
    TRIAGERS: """
        POST /api/v1/projects/{p}/aliases
        POST /api/v1/projects/{p}/findings/{finding}/triage
        DELETE /api/v1/projects/{p}/triage/{decision}
        PUT /api/v1/projects/{p}/findings/{finding}/assignee
        POST /{p}/findings/{finding}/assignee
        PATCH /api/v1/runs/{id}
        POST /api/v1/runs/{id}/triage
        POST /api/v1/runs/{id}/findings/{key}/triage
        POST /{p}/aliases
        POST /{p}/findings/{finding}/triage
        POST /{p}/runs/{id}/findings/{key}/triage
        POST /{p}/runs/{id}/triage
        POST /{p}/triage/{decision}/undo
    """,
    RUNNERS: """
        POST /api/v1/projects/{p}/jobs/{job}/heartbeat
        POST /api/v1/projects/{p}/jobs/{job}/revisions
        POST /api/v1/projects/{p}/jobs/{job}/end
        POST /api/v1/projects/{p}/jobs/{job}/runs
    """,
    ANY_RUNNER: """
        POST /api/v1/workers/presence
        POST /api/v1/workers/claim
    """,
    ADMINS: """
        PATCH /api/v1/projects/{p}
        GET /api/v1/projects/{p}/tokens
        POST /api/v1/projects/{p}/tokens
        DELETE /api/v1/projects/{p}/tokens/{token}
        GET /api/v1/projects/{p}/members
        POST /api/v1/projects/{p}/members
        DELETE /api/v1/projects/{p}/members/{member}
        GET /api/v1/projects/{p}/trusted-repositories
        POST /api/v1/projects/{p}/trusted-repositories
        DELETE /api/v1/projects/{p}/trusted-repositories/{trust}
        GET /{p}/admin/members
        POST /{p}/admin/members
        POST /{p}/admin/members/{member}/remove
        GET /{p}/admin/tokens
        POST /{p}/admin/tokens
        POST /{p}/admin/tokens/{token}/revoke
        GET /{p}/admin/repositories
        POST /{p}/admin/repositories
        POST /{p}/admin/repositories/{trust}/remove
        GET /api/v1/projects/{p}/addresses
        POST /api/v1/projects/{p}/addresses
        DELETE /api/v1/projects/{p}/addresses/{address}
        POST /api/v1/projects/{p}/addresses/{address}/test
        DELETE /api/v1/projects/{p}
        DELETE /api/v1/projects/{p}/runs
        DELETE /api/v1/runs/{id}
        DELETE /api/v1/runs/{id}/files/{upload}/{name}
        GET /api/v1/projects/{p}/deletions
        GET /{p}/admin/deletion
        GET /{p}/admin/deletion/runs/{id}
        POST /{p}/admin/deletion/runs/{id}
        GET /{p}/admin/deletion/runs/{id}/files/{upload}/{name}
        POST /{p}/admin/deletion/runs/{id}/files/{upload}/{name}
        GET /{p}/admin/deletion/branch
        POST /{p}/admin/deletion/branch
        GET /{p}/admin/deletion/project
        POST /{p}/admin/deletion/project
        GET /{p}/admin
        POST /{p}/admin/privacy
        GET /{p}/admin/settings
        POST /{p}/admin/settings
        GET /{p}/admin/schedules
        POST /{p}/admin/schedules
        GET /{p}/admin/notifications
        POST /{p}/admin/notifications
        POST /{p}/admin/notifications/{address}/test
        POST /{p}/admin/notifications/{address}/remove
    """,
    SERVICE_ADMINS: """
        POST /api/v1/projects
        GET /api/v1/tokens
        POST /api/v1/tokens
        DELETE /api/v1/tokens/{token}
        GET /api/v1/members
        POST /api/v1/members
        DELETE /api/v1/members/{member}
        GET /api/v1/people
        PATCH /api/v1/people/{person}
        GET /admin/members
        POST /admin/members
        POST /admin/members/{member}/remove
        GET /admin/people
        POST /admin/people/{person}
        GET /admin/tokens
        POST /admin/tokens
        POST /admin/tokens/{token}/revoke
        GET /api/v1/deletions
        GET /admin/deletion
        GET /admin
        POST /admin/projects
    """,
    PEOPLE: """
        GET /settings
        POST /settings
        POST /settings/tokens/{token}/revoke
    """,
    # It wants GitHub's signature.
    NO_TOKEN_WILL_DO: "POST /api/v1/github/webhook",
}

RULES = {line.strip(): who for who, lines in _ROUTES.items() for line in lines.strip().splitlines()}
