"""Finds every sentence that is translated. `python -m tests.catalogues [LANGUAGE...]` updates or starts `.po` files."""

import re
import sys
from importlib import import_module
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po, write_po

import linkhealth
from linkhealth import locale
from linkhealth.domain.actions import DECISIONS, ActionKind
from linkhealth.domain.causes import Cause, CauseKind
from linkhealth.domain.enums import Health, Outcome, Role
from linkhealth.domain.messages import TEMPLATES
from linkhealth.domain.reasons import Reason
from linkhealth.domain.repairs import RepairKind
from linkhealth.probes.prober import PROBES

_PACKAGE = Path(linkhealth.__file__).parent
_METHODS = [("**.py", "python"), ("**/templates/**", "jinja2.ext:babel_extract")]
_OPTIONS = {"**/templates/**": {"trimmed": "true", "newstyle_gettext": "true", "silent": "false"}}
_PLACEHOLDER = re.compile(r"%\(\w+\)s|%.?|\{[^{}]*\}|[{}]|</?\w[^>]*>")


def tables():
    """The sentences that are shown through `translated`, by the table that holds them."""
    list(PROBES)  # probes declare their messages as they load
    for path in sorted(_PACKAGE.rglob("*.py")):  # and so do other modules
        if "declare_messages(" in path.read_text("utf-8"):
            import_module(".".join(path.relative_to(_PACKAGE.parent).with_suffix("").parts))
    return {
        "advice": [reason.advice for reason in Reason],
        "messages": TEMPLATES.values(),
        "headlines": [Cause(kind, "").headline for kind in CauseKind],
        "repairs": [kind.description for kind in RepairKind],
        "reasons": [reason.replace("_", " ") for reason in Reason],
        "actions": [kind.label for kind in ActionKind] + [kind.label.lower() for kind in DECISIONS],
        "states": [member.value for kind in (Health, Outcome, Role) for member in kind],
    }


def extracted():
    catalogue = Catalog(project="linkhealth", fuzzy=False)
    for name, _, message, _, context in extract_from_dir(_PACKAGE, _METHODS, _OPTIONS):
        catalogue.add(message, locations=[(name, None)], context=context)
    for name, sentences in tables().items():
        for sentence in sentences:
            catalogue.add(sentence, locations=[(name, None)])
    return catalogue


def read(language):
    with (locale.FOLDER / f"{language}.po").open(encoding="utf-8-sig") as file:
        return read_po(file, language)


def faults(catalogue, source):
    """What is missing from a language's catalogue, or has other placeholders or tags than its English."""
    for english in filter(lambda message: message.id, source):
        forms = english.id if english.pluralizable else (english.id,)
        found = catalogue.get(forms[0], english.context)
        strings = () if found is None else found.string if found.pluralizable else (found.string,)
        if len(strings) != (catalogue.num_plurals if english.pluralizable else 1) or not all(strings) or found.fuzzy:
            yield f"missing: {forms[0]}"
            continue
        # In words such as "one link" or "every day", a plural form may leave out the number.
        optional = {"%(num)s"} if english.pluralizable else set()
        wanted = _placeholders(forms[-1])
        if any(not wanted - optional <= _placeholders(string) <= wanted | optional for string in strings):
            yield f"placeholders differ: {forms[0]}"
        if '"' not in forms[0] and any('"' in string for string in strings):  # it would end an HTML attribute
            yield f"straight quotation mark: {forms[0]}"


def _placeholders(sentence):
    return set(_PLACEHOLDER.findall(sentence)) - {"%%"}


def update(language, source):
    path = locale.FOLDER / f"{language}.po"
    catalogue = read(language) if path.exists() else Catalog(language, project="linkhealth", fuzzy=False)
    catalogue.update(source, no_fuzzy_matching=True, update_creation_date=False)
    with path.open("wb") as file:
        write_po(file, catalogue, width=120, ignore_obsolete=True, include_lineno=False)


if __name__ == "__main__":
    everything = extracted()
    for each in sys.argv[1:] or [path.stem for path in locale.FOLDER.glob("*.po")]:
        update(each, everything)
        print(each, *faults(read(each), everything), sep="\n  ")
