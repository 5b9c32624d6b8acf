"""The docs' tables are made from the code. After a change, run `python -m tests.test_docs` to rewrite them."""

import ast
import inspect
import json
import re
import textwrap
import typing
from itertools import pairwise

import pytest
from pydantic import BaseModel

from linkhealth.cli import main
from linkhealth.domain.reasons import Reason
from linkhealth.settings import Settings, load_settings
from tests.support.programs import PROJECT

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]
_GENERATED = re.compile(r"(?<=<!-- generated -->\n).*(?=<!-- end -->)", re.S)


def reasons():
    yield from ("| reason | outcome | what it means | what to do |", "|---|---|---|---|")
    for reason in Reason:
        yield f"| `{reason}` | {reason.outcome} | {reason.explanation} | {reason.advice} |"


def settings(model=Settings, heading="Top level", parent=""):
    classes = [kind for kind in model.__mro__ if kind.__module__.startswith("linkhealth")]
    body = [node for kind in classes for node in ast.parse(textwrap.dedent(inspect.getsource(kind))).body[0].body]
    helps = {a.target.id: b.value.value for a, b in pairwise(body) if (type(a), type(b)) == (ast.AnnAssign, ast.Expr)}
    yield from (f"### {heading}", "", *([model.__doc__, ""] if model.__doc__ else []))
    yield from ("| key | default | meaning |", "|---|---|---|")
    sections = []
    for name, field in model.model_fields.items():
        kinds = typing.get_args(field.annotation) or [field.annotation]
        if isinstance(kinds[0], type) and issubclass(kinds[0], BaseModel):
            sections.append((kinds[0], f"`[[{name}]]`" if ... in kinds else f"`[{parent}{name}]`", f"{name}."))
        else:
            yield f"| `{name}` | {_default(name, field)} | {helps[name]} |"
    yield ""
    for section in sections:
        yield from settings(*section)


def _default(name, field):
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if name == "window":
        value = "{:%H:%M}-{:%H:%M}".format(*value)
    return "" if value in (None, (), {}) else f"`{json.dumps(value)}`"


TABLES = {"verdicts.md": reasons, "configuration.md": settings}


def up_to_date(page):
    text = (PROJECT / "docs" / page).read_text("utf-8")
    return _GENERATED.sub(lambda _: "\n".join(TABLES[page]()).rstrip() + "\n", text)


@pytest.mark.parametrize("page", TABLES)
def test_every_reason_and_setting_is_documented(page):
    text = (PROJECT / "docs" / page).read_text("utf-8")
    assert _GENERATED.search(text)
    assert text == up_to_date(page)


@pytest.mark.parametrize("command", main.commands)
def test_the_readme_names_every_command(command):
    assert f"| `{command}" in PAGES[0].read_text("utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_between_pages_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_example_configuration_loads_with_every_line_uncommented(tmp_path):
    text = (PROJECT / "config" / "linkhealth.toml").read_text("utf-8")
    for version in (text, re.sub(r"^# (\[|\w+ = )", r"\1", text, flags=re.M)):
        (tmp_path / "linkhealth.toml").write_text(version, "utf-8")
        assert load_settings(tmp_path / "linkhealth.toml").sources[0].name == "rivers"


if __name__ == "__main__":
    for name in TABLES:
        (PROJECT / "docs" / name).write_text(up_to_date(name), "utf-8")
