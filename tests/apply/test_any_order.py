"""In any order of decisions, runs, undos, edits by hand, crashes and harvests, `apply` writes only what is asked."""

import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from linkhealth.errors import UsageError
from linkhealth.services.apply import apply
from linkhealth.services.ingest import ingest
from linkhealth.store.conflicts import ConflictError
from tests.support.correcting import crashed_apply, decide, keep, undo
from tests.support.portal import Portal

A, B, C, D = URLS = [f"http://old.example/{name}.zip" for name in "abcd"]
urls, numbers = st.sampled_from(URLS), st.integers(0, 3)
# Each event may be followed by these, so that short examples reach far.
sequels = st.lists(st.sampled_from(["run", "harvest", "crash", "fail"]), max_size=2)


def table(links, padding=0):
    return "record,url\n" + f"other,{A}.md5\n" * padding + "".join(f"a,{url}\n" for url in links)


class Catalogue(RuleBasedStateMachine):
    """One record of a CSV file. Unlike linkhealth, the model knows which steps have written to each of its rows."""

    def __init__(self, template):
        super().__init__()
        self.portal = Portal(Path(shutil.copytree(template, mkdtemp(dir=template.parent), dirs_exist_ok=True)))
        self.portal.configure(sources=[{"name": "files", "location": "records", "write": True}])
        self.file = self.portal.folder / "records" / "a.csv"
        self.links, self.writers = [A, B], [(), ()]  # by row
        self.left = {}  # the writers that have last put an address in a row
        self.found = set()  # each step, with the row and the address that it has written over
        self.steps, self.undone, self.spent = {}, set(), set()

    @initialize(row=numbers, new=urls, then=sequels)
    def begin(self, row, new, then):
        self.decide(row, new, then)

    @rule(row=numbers, new=urls, then=sequels)
    def decide(self, row, new, then):
        old = self.links[row % len(self.links)]
        with suppress(UsageError, ConflictError, ValueError):  # a refusal is always safe
            self.steps[decide(self.portal, old, "relocate", new_url=new).id] = old, new
        self.follow(then)

    @rule(back=numbers, then=sequels)
    def undo(self, back, then):
        if standing := sorted(self.steps.keys() - self.undone, reverse=True):
            undo(self.portal, step := standing[back % len(standing)])
            self.undone.add(step)
        self.follow(then)

    @rule(row=numbers, how=st.sampled_from(["change", "insert", "delete"]), url=urls, padding=numbers, then=sequels)
    def edit_by_hand(self, row, how, url, padding, then):
        before = set(enumerate(self.links))
        row %= len(self.links)
        if how != "insert" and (how == "change" or len(self.links) > 1):
            del self.links[row], self.writers[row]
        if how != "delete":
            self.links.insert(row, url)
            self.writers.insert(row, ())
        for place in set(enumerate(self.links)) - before:  # nobody can tell an address's return from a restore
            self.writers[place[0]] = self.left.get(place, self.writers[place[0]])
            self.spent -= {step for step, where in self.found if where == place}
        self.file.write_text(table(self.links, padding))
        self.follow(then)

    def follow(self, events):
        for event in events:
            if event == "fail":
                (obstacle := self.file.with_name(".a.csv.linkhealth")).mkdir()
            if event == "crash":
                crashed_apply(self.portal)
            else:
                with self.portal.context() as context:
                    ingest(context, force=True) if event == "harvest" else apply(context, "a curator")
            if event == "fail":
                obstacle.rmdir()
            self.account_for_changes()

    def account_for_changes(self):
        found = [line[2:] for line in self.file.read_text().splitlines() if line.startswith("a,")]
        written = set()
        for row, (url, new) in enumerate(zip(self.links, found, strict=True)):
            if url != new:
                self.writers[row] = self.left[row, new] = self.explain(self.writers[row], url, new)
                for step in set(self.writers[row][-1:]) - self.spent - self.undone:
                    written.add(step)
                    self.found.add((step, (row, self.steps[step][0])))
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

    def teardown(self):
        self.follow(["run", "harvest", "run"])


def test_a_link_changes_only_as_a_standing_decision_or_its_undo_asks(portal):
    keep(portal, {"a.csv": table([A, B])})
    template = shutil.copytree(portal.folder, portal.folder / "examples" / "template", ignore=lambda *_: ["examples"])
    run_state_machine_as_test(lambda: Catalogue(template), settings=settings(max_examples=15, stateful_step_count=8))
