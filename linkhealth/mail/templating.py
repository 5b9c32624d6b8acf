"""Finds the templates, an operator's before our own, and fills them in."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import jinja2

from linkhealth.domain.text import counted, translated
from linkhealth.errors import UsageError
from linkhealth.locale.jinja import translating_environment
from linkhealth.settings.mail import Mail

_WORDS = "words.txt"


class Templates:
    def __init__(self, mail: Mail) -> None:
        self._environment = _environment(mail)
        with _reported(_WORDS):
            self._ours, self._theirs = (
                self._environment.get_template(name).module for name in (f"built-in/{_WORDS}", _WORDS)
            )

    def word(self, table: str, key: str, default: str = "") -> str:
        """Look up a phrase. An operator's file of phrases need only hold those that it changes."""
        ours = translated(getattr(self._ours, table, {}).get(key, default))
        return str(getattr(self._theirs, table, {}).get(key, ours))

    def fill(self, name: str, values: Mapping[str, object]) -> str:
        with _reported(name):
            return self._environment.get_template(name).render(values, word=self.word)


def _environment(mail: Mail) -> jinja2.Environment:
    built_in = jinja2.PackageLoader("linkhealth.mail")
    loaders: list[jinja2.BaseLoader] = [jinja2.PrefixLoader({"built-in": built_in}), built_in]
    if mail.templates:
        if not mail.templates.is_dir():
            raise UsageError(f"mail.templates: {mail.templates} is not a folder.")
        loaders.insert(0, jinja2.FileSystemLoader(mail.templates, encoding="utf-8-sig"))
    environment = translating_environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=jinja2.select_autoescape(disabled_extensions=["txt"], default=True),
    )
    environment.filters.update(counted=counted, translated=translated)
    return environment


@contextmanager
def _reported(name: str) -> Iterator[None]:
    """Report a mistake in an operator's template as an error in the configuration."""
    try:
        yield
    except jinja2.TemplateSyntaxError as error:
        raise UsageError(f"The mail template {error.name} is wrong at line {error.lineno}: {error.message}") from None
    except UnicodeDecodeError:
        raise UsageError(
            f"The mail template {name}, or one that it uses, is not UTF-8. Save it again as UTF-8."
        ) from None
    except (jinja2.TemplateError, TypeError, ValueError) as error:
        raise UsageError(f"The mail template {name} cannot be filled in: {error}.") from None
