"""Gets the OAuth 2 access token with which Microsoft 365 and Google Workspace let us send mail."""

import ssl
from typing import Any

from linkhealth.domain.text import printable
from linkhealth.domain.urls import host_of, is_loopback
from linkhealth.settings.mail import Mail


class TokenError(Exception):
    """The endpoint gave no token. The message holds no secret."""


def access_token(mail: Mail, tls: ssl.SSLContext) -> str:
    import httpx
    from authlib.oauth2 import OAuth2Client, OAuth2Error  # slow to import, and seldom needed

    url, secret, refresh_token = mail.oauth_token_url or "", mail.oauth_client_secret, mail.oauth_refresh_token
    # Both providers take the client's credentials in the body.
    login: dict[str, Any] = {
        "auth": httpx.Auth(),
        "client_id": mail.oauth_client_id,
        "client_secret": secret and secret.get_secret_value(),
    }
    try:
        with httpx.Client(verify=tls, timeout=mail.timeout, trust_env=not is_loopback(host_of(url))) as session:
            client = OAuth2Client(session, scope=mail.oauth_scope)
            if refresh_token:
                return str(client.refresh_token(url, refresh_token.get_secret_value(), **login)["access_token"])
            return str(client.fetch_token(url, grant_type="client_credentials", **login)["access_token"])
    except OAuth2Error as error:  # only its code: the description might quote a secret
        raise TokenError(f"refuses the sign-in ({printable(str(error.error))[:60]})") from None
    except httpx.HTTPError as error:
        raise TokenError(f"cannot be used ({type(error).__name__})") from None
    except (KeyError, TypeError, ValueError):
        raise TokenError("answers with no access token") from None
