"""Authlib's client, for OpenID providers and for GitHub's OAuth. It is slow to import: do so where it is used."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, FrameworkIntegration, OAuth2Mixin, OpenIDMixin
from authlib.integrations.requests_client import OAuth2Session
from authlib.oidc.core import CodeIDToken
from joserfc.errors import JoseError

from nightbench_service.errors import UnauthorizedError, UnavailableError

CLOCK_SKEW_SECONDS = 60
_TIMEOUT_SECONDS = 10
# Authlib fetches a provider's keys again only for a key that it lacks, and would go on trusting a withdrawn one.
_KEYS_KEPT_SECONDS = 3600
# An issuer that hangs can hold this many of the threads that answer requests, and any other only for a short wait.
_CALLS_AT_ONCE, _WAIT_SECONDS = 8, 2


class OAuthClient(OAuth2Mixin[requests.Response], OpenIDMixin, BaseApp[requests.Response]):
    client_cls = OAuth2Session

    def __init__(self, **settings: Any) -> None:
        options = {"code_challenge_method": "S256", "default_timeout": _TIMEOUT_SECONDS}
        super().__init__(FrameworkIntegration("nightbench"), client_kwargs=options, **settings)

    def verified_claims(self, token: dict[str, Any], issuer: str, nonce: str | None = None) -> dict[str, Any]:
        """The claims of `token["id_token"]`, if `issuer` signed them for this client and they have not expired."""
        expected: dict[str, Any] = {
            "iss": {"essential": True, "values": [issuer]},
            "aud": {"essential": True, "values": [self.client_id]},
        }
        try:
            return dict(self.parse_id_token(token, nonce, expected, CodeIDToken, CLOCK_SKEW_SECONDS) or {})
        except TypeError as error:
            # joserfc reads some of a header's values before it checks their types.
            raise ValueError("it is malformed") from error


def client_of(issuer: str, client_id: str, client_secret: str | None = None) -> OAuthClient:
    """A client that finds the issuer's endpoints and keys by discovery, and keeps them for up to an hour."""
    return _client_of(issuer, client_id, client_secret, time.monotonic() // _KEYS_KEPT_SECONDS)


@lru_cache(maxsize=8)
def _client_of(issuer: str, client_id: str, client_secret: str | None, _period: float) -> OAuthClient:
    discovery = f"{issuer.rstrip('/')}/.well-known/openid-configuration"
    return OAuthClient(client_id=client_id, client_secret=client_secret, issuer=issuer, server_metadata_url=discovery)


@cache
def _turns(_issuer: str) -> threading.Semaphore:
    return threading.Semaphore(_CALLS_AT_ONCE)


@contextmanager
def talking_to(issuer: str, refusal: str) -> Iterator[None]:
    """Turns the libraries' errors into the service's. `refusal` begins the message for what does not check out."""
    if not _turns(issuer).acquire(timeout=_WAIT_SECONDS):
        raise UnavailableError(f"{issuer} is slow to answer; try again")
    try:
        yield
    except requests.RequestException as error:
        cause = f"status {error.response.status_code}" if error.response is not None else type(error).__name__
        raise UnavailableError(f"no usable answer from {issuer} ({cause})") from error
    except (AuthlibBaseError, JoseError, ValueError) as error:
        raise UnauthorizedError(f"{refusal}: {str(error).rstrip(': ')}") from None
    finally:
        _turns(issuer).release()
