"""Gives Jinja templates `_()`, `ngettext()` and `{% trans %}`, in the current language."""

from decimal import Decimal
from typing import Any

from jinja2 import Environment, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from linkhealth.locale import N_, language_tag, localised, translations


def translating_environment(**options: Any) -> Environment:
    """An environment with the options that pages, mail and reports share."""
    environment = Environment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, **options)
    environment.add_extension("jinja2.ext.i18n")
    environment.newstyle_gettext = True  # type: ignore[attr-defined]
    environment.policies["ext.i18n.trimmed"] = True
    environment.globals.update(gettext=_gettext, ngettext=_ngettext, pgettext=_pgettext)
    environment.globals.update(N_=N_, language_tag=language_tag)
    environment.filters.update(localised=localised, decimals=_decimals)
    return environment


def _decimals(number: float, places: int) -> object:
    return localised(Decimal(f"{number:.{places}f}"))


@pass_context
def _gettext(context: Context, message: str, /, **values: object) -> str:
    return _filled(context, translations().gettext(message), values)


@pass_context
def _pgettext(context: Context, meaning: str, message: str, /, **values: object) -> str:
    return _filled(context, translations().pgettext(meaning, message), values)


@pass_context
def _ngettext(context: Context, singular: str, plural: str, number: int, /, **values: object) -> str:
    return _filled(context, translations().ngettext(singular, plural, number), {"num": number, **values})


def _filled(context: Context, sentence: str, values: dict[str, object]) -> str:
    """Unlike Jinja's own functions, this localises the values, and passes them to `finalize`, which masks secrets."""
    finalize = context.environment.finalize or (lambda value: value)
    template = Markup(sentence) if context.eval_ctx.autoescape else sentence
    return template % {name: finalize(localised(value)) for name, value in values.items()}
