"""What the stand-in for GitHub needs to say who somebody is: OAuth apps' sign-in, and the OIDC tokens of workflows."""

import base64
import hashlib
import secrets
import time
from contextlib import contextmanager
from functools import cache
from urllib.parse import urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import KeySet, RSAKey

from tests.support.github import Answer, refusal, running_github

CLIENT_ID, CLIENT_SECRET = "nightbench-app", "the app's secret"
REPOSITORY_ID, OWNER_ID = 4_200_000_001, 77
_JOB_SECRET = "the-job's-request-token"


@cache
def signing_key(name):
    return RSAKey.generate_key(2048, {"kid": name})


def s256(verifier):
    return base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")


class GitHubIdentity:
    def __init__(self, github):
        self.github = github
        self.issuer = f"{github.url}/_services/token"
        self.settings = {
            "github_api_url": github.api_url,
            "github_client_id": CLIENT_ID,
            "github_client_secret": CLIENT_SECRET,
        }
        """Those of a service that uses this GitHub."""
        self.keys = ["first"]
        """The names of the published keys. The last one signs."""
        self.account = None
        """Who is at the browser; with nobody, the request is denied."""
        self._codes, self._accounts, self._jobs = {}, {}, {}

    def be(self, number, login, *, verified=(), unverified=(), teams=()):
        emails = [{"email": email, "verified": email in verified} for email in (*verified, *unverified)]
        self.account = {
            "/user": {"id": number, "login": login, "name": None},
            "/user/emails": emails,
            "/user/orgs": [{"login": name} for name in {team.partition("/")[0] for team in teams}],
            "/user/teams": [
                {"organization": {"login": team.split("/")[0]}, "slug": team.split("/")[1]} for team in teams
            ],
        }

    def workflow_token(self, audience, event="push", ref="refs/heads/main", *, workflow="ci.yml", key=None, **changes):
        """A claim that is changed to None is left out."""
        repository, now = changes.get("repository") or self.github.repository, int(time.time())
        claims = {
            "iss": self.issuer,
            "aud": audience,
            "sub": f"repo:{repository}:ref:{ref}",
            "iat": now,
            "nbf": now - 300,
            "exp": now + 3600,
            "repository": repository,
            "repository_id": str(REPOSITORY_ID),
            "repository_owner_id": str(OWNER_ID),
            "event_name": event,
            "ref": ref,
            "workflow_ref": f"{repository}/.github/workflows/{workflow}@{ref}",
        } | changes
        key = key or signing_key(self.keys[-1])
        given = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode({"alg": "RS256", "kid": key.kid}, given, key)

    def job_variables(self, *arguments, **claims):
        """What a job with `id-token: write` is given. The arguments are those of `workflow_token` after the first."""
        self._jobs[job := secrets.token_hex(4)] = arguments, claims
        url = f"{self.github.url}/_jobs/token?api-version=2.0&job={job}"
        return {"ACTIONS_ID_TOKEN_REQUEST_URL": url, "ACTIONS_ID_TOKEN_REQUEST_TOKEN": _JOB_SECRET}

    def answer(self, request):
        """None for a request that is not about identity."""
        match request.path:
            case "/login/oauth/authorize":
                return self._authorize(request.query)
            case "/login/oauth/access_token":
                return self._exchange(request)
            case "/_services/token/.well-known/openid-configuration":
                keys = {"jwks_uri": f"{self.issuer}/keys", "id_token_signing_alg_values_supported": ["RS256"]}
                return Answer(200, {"issuer": self.issuer, **keys})
            case "/_services/token/keys":
                return Answer(200, KeySet(list(map(signing_key, self.keys))).as_dict(private=False))
            case "/_jobs/token" if request.token == _JOB_SECRET:
                arguments, claims = self._jobs[request.query["job"]]
                return Answer(200, {"value": self.workflow_token(request.query["audience"], *arguments, **claims)})
        if request.token not in self._accounts:
            return None
        account, scopes = self._accounts[request.token]
        path = request.path.removeprefix(urlsplit(self.github.api_url).path)
        needed = {"/user/emails": "user:email", "/user/orgs": "read:org", "/user/teams": "read:org"}.get(path)
        return Answer(200, account[path]) if needed in (None, *scopes) else refusal(404, "Not Found")

    def _authorize(self, query):
        assert (query["client_id"], query["code_challenge_method"]) == (CLIENT_ID, "S256")
        self._codes[code := secrets.token_hex(10)] = self.account, query
        denied = {"error": "access_denied", "error_description": "The user has denied your application access."}
        answer = ({"code": code} if self.account else denied) | {"state": query["state"]}
        return Answer(302, None, {"location": f"{query['redirect_uri']}?{urlencode(answer)}"})

    def _exchange(self, request):
        """Like GitHub, it refuses with the status 200, and sends JSON only when asked to."""
        sent = request.body
        account, asked = self._codes.pop(sent["code"], (None, None))
        if (sent.get("client_id"), sent.get("client_secret")) != (CLIENT_ID, CLIENT_SECRET):
            answer = {"error": "incorrect_client_credentials"}
        elif not account or s256(sent["code_verifier"]) != asked["code_challenge"]:
            answer = {"error": "bad_verification_code"}
        elif sent["redirect_uri"] != asked["redirect_uri"]:
            answer = {"error": "redirect_uri_mismatch"}
        else:
            self._accounts[token := f"gho_{secrets.token_hex(8)}"] = account, asked["scope"].split()
            answer = {"access_token": token, "token_type": "bearer", "scope": asked["scope"].replace(" ", ",")}
        return Answer(200, answer if "application/json" in request.headers["accept"] else urlencode(answer).encode())


@contextmanager
def running_github_identity():
    """The `identity` of a running Enterprise Server, whose addresses a service works out from that of its API."""
    with running_github(enterprise=True) as github:
        github.identity = GitHubIdentity(github)
        yield github.identity
