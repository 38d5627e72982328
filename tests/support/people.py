"""People who have signed in, without the trip to a provider, and a service that they can sign in to."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

from nightbench_schemas.access import NewToken
from nightbench_service.auth.own_tokens import create_own_token
from nightbench_service.auth.people import Identity
from nightbench_service.auth.sessions import find_session, start_personal_session
from nightbench_service.commands.support import require_project
from nightbench_service.config import Config
from nightbench_service.service import Service
from tests.support.service import ADMIN_TOKEN

PUBLIC_URL = "http://testserver"
UNCONTACTED_PROVIDER = {"oidc_issuer": "https://provider.invalid", "oidc_client_id": "nightbench"}


def service_with(folder, **settings):
    config = Config(**{"data_dir": folder, "admin_token": ADMIN_TOKEN, "public_url": PUBLIC_URL} | settings)
    return closing(Service.open(config))


def sign_in(service, login, **said):
    """The secret of a session for whom the service's first provider says this of."""
    issuer = next(iter(service.config.sign_in_issuers.values()))
    return start_personal_session(service, Identity(**{"issuer": issuer, "subject": login, "login": login} | said))


def own_token(service, session, project, role, days=1):
    new = NewToken(name="laptop", role=role, expires_at=datetime.now(UTC) + timedelta(days=days))
    return create_own_token(service, find_session(service, session), require_project(service, project), new).secret
