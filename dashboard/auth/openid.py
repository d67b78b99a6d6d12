"""The OpenID Connect exchange, by Authlib: the code flow with state, nonce and PKCE."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import MismatchingStateError
from authlib.integrations.django_client import DjangoOAuth2App, OAuth
from django.http import HttpRequest
from django.urls import reverse
from joserfc.errors import JoseError

from dashboard.deployment.proxies import public_url
from playbooks.domain.errors import Forbidden
from playbooks.domain.sign_on import Person, SignOnProvider

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10


def authorize(request: HttpRequest, provider: SignOnProvider) -> str:
    """The provider's page to send the browser to."""
    back = public_url(request, reverse("sign-on-return"))
    with _explained():
        return str(_client(provider).authorize_redirect(request, back).url)


def callback(request: HttpRequest, provider: SignOnProvider) -> Person:
    """Exchange the returned code, and return the person whom the provider vouches for."""
    client = _client(provider)
    with _explained():
        token = client.authorize_access_token(request)
        if not token.get("userinfo"):  # where Authlib puts the ID token's validated claims
            raise Forbidden("The provider sent no ID token. Its scopes must include openid.")
        # Some providers tell of email and groups only there.
        has_profile = "userinfo_endpoint" in client.load_server_metadata()
        profile = client.userinfo(token=token) if has_profile else {}
    return provider.person(token["userinfo"], profile)


@cache
def _client(provider: SignOnProvider) -> DjangoOAuth2App:
    client: DjangoOAuth2App = OAuth().register(
        "provider",
        client_id=provider.client_id,
        client_secret=provider.client_secret or None,
        issuer=provider.issuer,
        server_metadata_url=f"{provider.issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": provider.scopes,
            "code_challenge_method": "S256",
            "default_timeout": TIMEOUT_SECONDS,
        },
    )
    return client


@contextmanager
def _explained() -> Iterator[None]:
    """Turn Authlib's errors into Forbidden, without their text, which anyone can forge."""
    try:
        yield
    except MismatchingStateError as error:
        raise Forbidden("That sign-on is over, or began in another browser. Try again.") from error
    except (AuthlibBaseError, JoseError) as error:
        logger.warning("A sign-on was refused: %s, %.60r", error.__class__.__name__, error.error)
        raise Forbidden("The provider did not sign you in, or its answer was not valid.") from error
    except (OSError, ValueError, RuntimeError) as error:  # no answer, no JSON, or no endpoint
        logger.warning("The sign-on provider could not be used: %s", error)
        raise Forbidden("The sign-on provider cannot be reached. Try again later.") from error
