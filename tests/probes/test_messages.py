import ast
import json
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from string import Formatter
from types import SimpleNamespace

import pytest

import linkhealth
from linkhealth.domain.enums import Outcome
from linkhealth.domain.messages import TEMPLATES, declare_messages, message
from linkhealth.domain.verdicts import Verdict
from linkhealth.probes.prober import PROBES
from linkhealth.store.checks import Check, check_from, check_row


def test_every_message_in_the_source_has_a_template_with_its_parameters():
    assert list(PROBES)  # loads the codes that probes declare
    used = set()
    for path in Path(linkhealth.__file__).parent.rglob("*.py"):
        source = path.read_text()
        if "declare_messages(" in source:
            import_module(".".join(path.relative_to(Path(linkhealth.__file__).parents[1]).with_suffix("").parts))
        for node in ast.walk(ast.parse(source)) if "domain.messages import" in source else ():
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "declare_messages":
                used |= {keyword.arg for keyword in node.keywords}  # a module may pick among its own codes at run time
            is_message = isinstance(node, ast.Call) and getattr(node.func, "id", "") == "message"
            if is_message and isinstance(node.args[0], ast.Constant):
                used.add(code := node.args[0].value)
                fields = {name for _, name, _, _ in Formatter().parse(TEMPLATES[code]) if name}
                assert fields == {keyword.arg for keyword in node.keywords}, code
    assert used == {code for code in TEMPLATES if not code.startswith("reason_")}


def test_a_check_is_stored_as_codes_and_read_back_as_the_same_sentences():
    note = message("sample_proved_nothing", error=message("body_too_large", megabytes=3))
    check = Check(datetime.now(UTC), Verdict(Outcome.OK, None, message("blank_page"), (note,)))
    row = check_row(1, check)
    assert json.loads(row["evidence"]) == {
        "detail": ["blank_page"],
        "notes": [["sample_proved_nothing", {"error": ["body_too_large", {"megabytes": 3}]}]],
    }
    verdict = check_from(SimpleNamespace(**row)).verdict
    assert str(verdict.detail) == "The page is blank."
    assert (
        str(verdict.notes[0]) == "The layer is listed. A request for its data proved nothing: It is larger than 3 MB."
    )


def test_sentences_that_an_older_release_stored_stay_readable():
    evidence = '{"detail": "The page is {blank}.", "notes": ["The file is being built."]}'
    verdict = check_from(SimpleNamespace(evidence=evidence, reason=None, outcome="ok", checked_at=None)).verdict
    assert (verdict.detail, verdict.notes) == ("The page is {blank}.", ("The file is being built.",))


def test_the_message_of_a_removed_probe_shows_its_code_and_parameters():
    assert str(message("shelf_lost", shelf="b")) == "shelf_lost shelf=b"


def test_a_probe_cannot_take_a_code_that_is_in_use():
    with pytest.raises(ValueError, match="blank_page"):
        declare_messages(blank_page="Something else.")
