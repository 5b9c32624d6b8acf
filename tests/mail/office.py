"""A portal with a mail server, and the steps that mail tests share."""

import re

from sqlalchemy import select

from linkhealth.domain.actions import ActionKind
from linkhealth.store.actions import ActionRequest, take
from linkhealth.store.links import has_url
from linkhealth.store.schema import links, metadata, records
from tests.support.smtp import text_of

RIVERS, ROADS, CURATORS = "rivers@agency.example", "roads@agency.example", "curators@portal.example"
A, B, C, D = (f"https://files.example/data/{name}.zip" for name in "abcd")


class Office:
    def __init__(self, portal, server):
        self.portal, self.server = portal, server
        portal.configure(mail={"smtp_url": server.url, "sender": "links@portal.example"})

    def load(self, *rows, custodian=RIVERS, name="rivers", **source):
        self.portal.load(rows, name, **source, **({"custodian": custodian} if custodian else {}))

    def load_custodians(self, number):
        """As many broken links, each with a custodian of its own."""
        rows = [{"url": f"{A}?n={n}", "role": "download", "custodian": f"c{n}@agency.example"} for n in range(number)]
        self.load(*rows)
        self.break_by(3, *(row["url"] for row in rows))
        return rows

    def fail(self, day, *urls, how="not_found"):
        self.portal.observe(day, dict.fromkeys(urls, how))

    def mend(self, day, *urls):
        self.fail(day, *urls, how="ok")

    def break_by(self, day, *urls, how="not_found"):
        for each in (day - 2, day - 1, day):
            self.fail(each, *urls, how=how)

    def act(self, day, url, kind, **details):
        """A curator's step."""
        with self.portal.database() as database, database.write() as connection:
            chosen = connection.scalars(select(links.c.id).where(has_url(url))).all()
            take(
                connection,
                ActionRequest(ActionKind(kind), **details),
                chosen,
                "a curator",
                self.portal.settings.clock(day)(),
            )

    def describe_records(self, **values):
        """What a CSV catalogue has no column for."""
        with self.portal.database() as database, database.write() as connection:
            connection.execute(records.update().values(values))

    def notify(self, day, *words, exit_code=0):
        """Returns the messages that came. What the command printed is in `said`."""
        self.said = self.portal.run("notify", "--simulate-day", day, *words, exit_code=exit_code)
        return self.server.take()

    def one(self, day, *words, exit_code=0):
        """The text of the only message."""
        (message,) = self.notify(day, *words, exit_code=exit_code)
        return text_of(message)

    def everything_stored(self):
        with self.portal.database() as database, database.read() as connection:
            return {table.name: connection.execute(select(table)).all() for table in metadata.sorted_tables}


def row(url, role="download", **cells):
    return {"url": url, "role": role, **cells}


def to(messages):
    return [address for message in messages for address in message.recipients]


def signed_link(message, path):
    return re.search(rf"{path}\?token=\S+", text_of(message))[0]
