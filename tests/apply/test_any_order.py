"""In any order of decisions, runs, undos, edits by hand, crashes and harvests, `apply` writes only what is asked."""

import json
from contextlib import suppress
from itertools import count
from random import Random

import pytest

from linkhealth.errors import UsageError
from linkhealth.services.apply import apply
from linkhealth.services.ingest import ingest
from linkhealth.store.conflicts import ConflictError
from tests.support.correcting import crashed_apply, decide, keep, undo

A, B, C = URLS = [f"http://old.example/{name}.zip" for name in "abc"]  # few, so that links often meet at one address


def dataset(ids, links):
    roles = "file", "file", "documentation"
    rows = [{"id": f"r{n}", "url": url, "resource_type": roles[n % 3]} for n, url in zip(ids, links, strict=True)]
    return json.dumps({"id": "a", "resources": rows})


class Catalogue:
    """One CKAN dataset in a file. Unlike linkhealth, the model knows which steps have written to each resource."""

    def __init__(self, portal):
        self.portal = portal
        self.file = keep(portal, {"a.json": dataset([0, 1], [A, B])}) / "a.json"
        self.ids, self.links, self.writers = [0, 1], [A, B], [(), ()]  # by row
        self.new_ids = count(2)
        self.left = {}  # the writers that have last put an address in a resource
        self.found = set()  # each step, with the resource and the address that it has written over
        self.steps, self.undone, self.spent = {}, set(), set()

    def decide(self, row, new):
        old = self.links[row % len(self.links)]
        with suppress(UsageError, ConflictError, ValueError):  # a refusal is always safe
            self.steps[decide(self.portal, old, "relocate", new_url=new).id] = old, new

    def undo(self, back):
        if standing := sorted(self.steps.keys() - self.undone, reverse=True):
            undo(self.portal, step := standing[back % len(standing)])
            self.undone.add(step)

    def edit_by_hand(self, row, how, url):
        row %= len(self.links)
        if how == "insert":
            self.ids.insert(row, next(self.new_ids))
            self.links.insert(row, url)
            self.writers.insert(row, ())
        elif how == "delete" and len(self.links) > 1:
            del self.ids[row], self.links[row], self.writers[row]
        elif how == "change" and self.links[row] != url:
            place = self.ids[row], url  # nobody can tell an address's return to the same resource from a restore
            self.links[row], self.writers[row] = url, self.left.get(place, ())
            self.spent -= {step for step, where in self.found if where == place}
        self.file.write_text(dataset(self.ids, self.links))

    def follow(self, events):
        for event in events:
            if event == "fail":
                (obstacle := self.file.with_name(".a.json.linkhealth")).mkdir()
            if event == "crash":
                crashed_apply(self.portal)
            else:
                with self.portal.context() as context:
                    ingest(context, force=True) if event == "harvest" else apply(context, "a curator")
            if event == "fail":
                obstacle.rmdir()
            self.account_for_changes()

    def account_for_changes(self):
        found = [resource["url"] for resource in json.loads(self.file.read_text())["resources"]]
        written = set()
        for row, (url, new) in enumerate(zip(self.links, found, strict=True)):
            if url != new:
                self.writers[row] = self.left[self.ids[row], new] = self.explain(self.writers[row], url, new)
                for step in set(self.writers[row][-1:]) - self.spent - self.undone:
                    written.add(step)
                    self.found.add((step, (self.ids[row], self.steps[step][0])))
        self.links, self.spent = found, self.spent | written

    def explain(self, writers, url, new):
        """A row's own undone writes are taken back, newest first. Then one standing decision may be made, once."""
        while url != new:
            standing = sorted(self.steps.keys() - self.undone - self.spent)
            if asked := [step for step in standing if self.steps[step] == (url, new)]:
                return (*writers, asked[-1])
            assert writers and writers[-1] in self.undone, f"Nothing asks for {url} to become {new}."
            url, writers = self.steps[writers[-1]][0], writers[:-1]
        return writers


@pytest.mark.parametrize("seed", [*range(25), 135])
def test_a_link_changes_only_as_a_standing_decision_or_its_undo_asks(portal, seed):
    catalogue, random = Catalogue(portal), Random(seed)
    for event in ["decide", *random.choices(["decide", "undo", "change", "insert", "delete"], [5, 3, 2, 2, 1], k=11)]:
        row, url = random.randrange(4), random.choice(URLS)
        if event == "decide":
            catalogue.decide(row, url)
        elif event == "undo":
            catalogue.undo(back=row)
        else:
            catalogue.edit_by_hand(row, event, url)
        catalogue.follow(random.choices(["run", "harvest", "crash", "fail"], [6, 8, 4, 1], k=random.randrange(4)))
    catalogue.follow(["run", "harvest", "run"])
