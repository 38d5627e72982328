import pytest

from nightbench_schemas.errors import NightbenchError
from nightbench_service.config import Config, read_config


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"OIDC_ISSUER": "https://login.example.com"}, "NIGHTBENCH_OIDC_ISSUER needs NIGHTBENCH_OIDC_CLIENT_ID"),
        ({"GITHUB_CLIENT_ID": "app"}, "NIGHTBENCH_GITHUB_CLIENT_ID needs NIGHTBENCH_GITHUB_CLIENT_SECRET"),
        ({"OIDC_ISSUER": "http://login.example.com", "OIDC_CLIENT_ID": "app"}, "must start with https://"),
    ],
)
def test_sign_in_that_is_set_up_wrongly_stops_the_service(monkeypatch, variables, cause):
    for name, value in variables.items():
        monkeypatch.setenv(f"NIGHTBENCH_{name}", value)
    with pytest.raises(NightbenchError, match=cause):
        read_config()


@pytest.mark.parametrize(
    ("api", "site", "issuer"),
    [
        ("https://api.github.com/", "https://github.com", "https://token.actions.githubusercontent.com"),
        ("https://api.example.com/api/v3", "https://api.example.com", "https://api.example.com/_services/token"),
    ],
)
def test_githubs_addresses_follow_from_that_of_its_api(api, site, issuer):
    config = Config(github_api_url=api, github_client_id="app")
    assert (config.sign_in_issuers, config.workflow_issuer) == ({"github": site}, issuer)
