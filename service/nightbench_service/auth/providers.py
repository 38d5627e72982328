"""Signing in at an OpenID provider or at GitHub, by OAuth's code flow with PKCE."""

from __future__ import annotations

import hashlib
import hmac
import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from nightbench_publish.rest import GitHubError, Rest
from nightbench_service.auth.people import Identity
from nightbench_service.config import Config
from nightbench_service.errors import UnauthorizedError, UnavailableError

if TYPE_CHECKING:
    from nightbench_service.auth.openid import OAuthClient

ATTEMPT_SECONDS = 15 * 60


@dataclass(frozen=True)
class Attempt:
    """One browser's attempt to sign in. It keeps `secret` in a cookie, so the service stores nothing.

    The state, the nonce and PKCE's verifier are hashes of the secret. Whoever sees the first two in an address cannot
    make a cookie for them.
    """

    provider: str
    secret: str

    @classmethod
    def begin(cls, provider: str) -> Attempt:
        return cls(provider, f"{int(time.time())}.{secrets.token_urlsafe(32)}")

    def derived(self, purpose: str) -> str:
        return hmac.new(self.secret.encode(), f"{self.provider} {purpose}".encode(), hashlib.sha256).hexdigest()

    def check(self, state: str) -> None:
        if not self.secret or not hmac.compare_digest(state.encode(), self.derived("state").encode()):
            raise UnauthorizedError("this sign-in was not begun in this browser, or is over: begin again")
        begun = self.secret.partition(".")[0]
        if not begun.isdecimal() or time.time() - float(begun) > ATTEMPT_SECONDS:
            raise UnauthorizedError("this sign-in took too long: begin again")


class Provider(ABC):
    label: str
    """What the sign-in page calls it."""
    scopes: str

    def __init__(self, config: Config, issuer: str) -> None:
        self.config, self.issuer = config, issuer

    def authorization_url(self, attempt: Attempt, callback: str) -> str:
        """Where to send the browser, which then comes back to `callback`."""
        from nightbench_service.auth.openid import talking_to

        binding = {purpose: attempt.derived(purpose) for purpose in ("state", "nonce", "code_verifier")}
        with talking_to(self.issuer, "the provider's settings are wrong"):
            return str(self._client().create_authorization_url(callback, scope=self.scopes, **binding)["url"])

    def identify(self, attempt: Attempt, callback: str, answer: Mapping[str, str]) -> Identity:
        """Who has signed in. `answer` is the query that the browser came back with."""
        from nightbench_service.auth.openid import talking_to

        attempt.check(answer.get("state", ""))
        if "error" in answer or "code" not in answer:
            cause = answer.get("error_description") or answer.get("error") or "it sent no code"
            raise UnauthorizedError(f"{self.label} did not sign you in: {cause[:300]}")
        with talking_to(self.issuer, f"the answer of {self.label} is refused"):
            client, verifier = self._client(), attempt.derived("code_verifier")
            token = client.fetch_access_token(callback, code=answer["code"], code_verifier=verifier)
            return self._identity(client, dict(token), attempt)

    @abstractmethod
    def _client(self) -> OAuthClient: ...

    @abstractmethod
    def _identity(self, client: OAuthClient, token: dict[str, Any], attempt: Attempt) -> Identity: ...


class OpenIdProvider(Provider):
    def __init__(self, config: Config, issuer: str) -> None:
        super().__init__(config, issuer)
        self.label = config.oidc_label
        self.scopes = " ".join(dict.fromkeys(["openid", *config.oidc_scopes.replace(",", " ").split()]))

    def _client(self) -> OAuthClient:
        from nightbench_service.auth.openid import client_of

        secret = self.config.oidc_client_secret
        return client_of(self.issuer, str(self.config.oidc_client_id), secret.get_secret_value() if secret else None)

    def _identity(self, client: OAuthClient, token: dict[str, Any], attempt: Attempt) -> Identity:
        signed = client.verified_claims(token, self.issuer, attempt.derived("nonce"))
        if not signed:
            raise UnauthorizedError(f"{self.label} sent no ID token")
        # Some providers put the profile in the ID token, and others only give it when asked.
        has_more = "userinfo_endpoint" in client.server_metadata
        asked = dict(client.userinfo(token=token | {"userinfo": signed})) if has_more else {}
        claims = signed | asked
        # An address counts only with the flag that came beside it. Amazon Cognito sends that as text.
        verified = [each.get("email") for each in (signed, asked) if each.get("email_verified") in (True, "true")]
        logins = _texts([claims.get(name) for name in ("preferred_username", "nickname", "email", "name")])
        return Identity(
            issuer=self.issuer,
            subject=str(signed["sub"]),
            login=next(iter(logins), ""),
            full_name="".join(_texts(claims.get("name"))),
            emails=_addresses(verified),
            groups=_texts(claims.get(self.config.oidc_groups_claim)),
        )


class GitHubProvider(Provider):
    label = "GitHub"
    scopes = "read:org user:email"

    def _client(self) -> OAuthClient:
        from nightbench_service.auth.openid import OAuthClient

        secret = self.config.github_client_secret
        return OAuthClient(
            client_id=self.config.github_client_id,
            client_secret=secret.get_secret_value() if secret else None,
            authorize_url=f"{self.issuer}/login/oauth/authorize",
            access_token_url=f"{self.issuer}/login/oauth/access_token",
            token_endpoint_auth_method="client_secret_post",
        )

    def _identity(self, client: OAuthClient, token: dict[str, Any], attempt: Attempt) -> Identity:
        try:
            with closing(Rest(self.config.github_api_url, token.get("access_token", ""), max_wait=5)) as github:
                user = github.call("GET", "/user")
                emails = [each["email"] for each in github.items("/user/emails") if each["verified"]]
                teams = [each["login"] for each in github.items("/user/orgs")]
                teams += [f"{each['organization']['login']}/{each['slug']}" for each in github.items("/user/teams")]
        except GitHubError as error:
            raise UnavailableError(str(error)) from error
        return Identity(
            issuer=self.issuer,
            subject=str(user["id"]),
            login=user["login"],
            full_name="".join(_texts(user.get("name"))),
            emails=_addresses(emails),
            teams=[team.lower() for team in teams],
        )


def configured_providers(config: Config) -> dict[str, Provider]:
    """By the name that each has in the sign-in's addresses."""
    kinds: dict[str, type[Provider]] = {"oidc": OpenIdProvider, "github": GitHubProvider}
    return {name: kinds[name](config, issuer) for name, issuer in config.sign_in_issuers.items()}


def _texts(claim: object) -> list[str]:
    """The printable texts of a claim, which a provider may send alone or in a list."""
    values = claim if isinstance(claim, list) else [claim]
    return list(dict.fromkeys(value for value in values if isinstance(value, str) and value and value.isprintable()))


def _addresses(claim: object) -> list[str]:
    """Only ASCII is lowered: `str.lower` would turn a look-alike, such as the Kelvin sign, into somebody's letter."""
    return sorted({address.encode().lower().decode() for address in _texts(claim) if "@" in address})
