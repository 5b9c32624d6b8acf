"""The credentials that a source or a host can be given."""

from typing import Annotated, Self

from pydantic import Field, SecretStr, model_validator

from linkhealth.settings.section import Section

HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]+$")]


class Account(Section):
    username: SecretStr | None = None
    """For HTTP Basic sign-in. Here and in the next three, `${NAME}` stands for an environment variable."""
    password: SecretStr | None = None
    """Goes with `username`."""
    token: SecretStr | None = None
    """An API token. It is sent as a bearer token, or to a CKAN source as it is."""
    headers: dict[HeaderName, SecretStr] = Field(default_factory=dict)
    """Other headers to send, such as an API key. They count as credentials."""

    @model_validator(mode="after")
    def _one_way_to_sign_in(self) -> Self:
        if self.password and not self.username:
            raise ValueError("password needs a username")
        if self.token and self.username:
            raise ValueError("give a token or a username, not both")
        return self

    @property
    def has_account(self) -> bool:
        return bool(self.username or self.token or self.headers)
