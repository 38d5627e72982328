"""The service's own settings, read from `NIGHTBENCH_*` variables."""

from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from nightbench_schemas.base import Name, WebUrl
from nightbench_schemas.errors import NightbenchError
from nightbench_schemas.limits import Limits

PREFIX = "NIGHTBENCH_"
_DEFAULT_LIMITS = Limits()
_GITHUB = "https://github.com"
# A way to sign in is off without any of its settings, and an error with only some.
_NEEDS = {
    "oidc_issuer": "oidc_client_id",
    "oidc_client_id": "oidc_issuer",
    "github_client_id": "github_client_secret",
    "github_client_secret": "github_client_id",
}


def _with_tls(url: str) -> str:
    """Whoever can change an issuer's answers on their way can be anybody."""
    if not url.startswith("https://") and urlsplit(url).hostname not in ("localhost", "127.0.0.1", "::1"):
        raise ValueError("an issuer's address must start with https://")
    return url


Issuer = Annotated[WebUrl, AfterValidator(_with_tls)]


class Config(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True)

    data_dir: Path = Path("nightbench-data")
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    admin_token: SecretStr | None = None
    public_url: WebUrl | None = None
    lease_seconds: PositiveFloat = 120
    log_format: Literal["text", "json"] = "text"
    github_api_url: WebUrl = "https://api.github.com"
    github_token: SecretStr | None = None
    github_webhook_secret: SecretStr | None = None
    github_client_id: Name | None = None
    github_client_secret: SecretStr | None = None
    github_actions_issuer: Issuer | None = None
    oidc_issuer: Issuer | None = None
    oidc_client_id: Name | None = None
    oidc_client_secret: SecretStr | None = None
    oidc_label: Name = "single sign-on"
    oidc_scopes: Name = "openid profile email"
    oidc_groups_claim: Name = "groups"
    session_hours: float = Field(24, gt=0, le=30 * 24)
    smtp_url: SecretStr | None = None
    mail_from: str = "nightbench@localhost"
    max_upload_bytes: PositiveInt = _DEFAULT_LIMITS.max_bytes
    max_cases: PositiveInt = _DEFAULT_LIMITS.max_cases
    max_depth: PositiveInt = _DEFAULT_LIMITS.max_depth
    max_files: PositiveInt = _DEFAULT_LIMITS.max_files
    max_json_values: PositiveInt = _DEFAULT_LIMITS.max_json_values

    @property
    def limits(self) -> Limits:
        return Limits(max_bytes=self.max_upload_bytes, **self.model_dump(include=set(Limits.model_fields)))

    @property
    def database(self) -> str:
        if self.database_url:
            return self.database_url.get_secret_value()
        return f"sqlite:///{self.data_dir.resolve() / 'nightbench.db'}"

    @property
    def github_url(self) -> str:
        """The site whose API is at `github_api_url`."""
        api = self.github_api_url.rstrip("/")
        return api.removesuffix("/api/v3") if api.endswith("/api/v3") else api.replace("://api.", "://", 1)

    @property
    def workflow_issuer(self) -> str:
        """Who signs the OIDC tokens of that site's workflows."""
        if self.github_url == _GITHUB:
            return self.github_actions_issuer or "https://token.actions.githubusercontent.com"
        return self.github_actions_issuer or f"{self.github_url}/_services/token"

    @property
    def sign_in_issuers(self) -> dict[str, str]:
        """The issuer of each provider that people can sign in at."""
        issuers = {"oidc": self.oidc_issuer, "github": self.github_client_id and self.github_url}
        return {name: issuer for name, issuer in issuers.items() if issuer}


def read_config() -> Config:
    try:
        config = Config()
    except ValidationError as error:
        faults = (f"{PREFIX}{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
        raise NightbenchError("; ".join(faults)) from None
    for name, needed in _NEEDS.items():
        if getattr(config, name) and not getattr(config, needed):
            raise NightbenchError(f"{PREFIX}{name.upper()} needs {PREFIX}{needed.upper()} to be set too")
    return config
