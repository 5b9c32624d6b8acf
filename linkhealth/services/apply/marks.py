"""Keeps the health marks on a CKAN's resources up to date."""

from linkhealth.crawl.guest import Guest
from linkhealth.errors import InputError
from linkhealth.services.apply.summary import ApplySummary
from linkhealth.services.context import Context
from linkhealth.settings.sources import Source
from linkhealth.sources.writers import writer_for
from linkhealth.sources.writers.base import NotWrittenError
from linkhealth.sources.writers.ckan import CkanWriter
from linkhealth.store import writes


def update_marks(context: Context, source: Source, summary: ApplySummary) -> None:
    if not source.write_marks:
        return
    with context.database.read() as connection:
        if not (outdated := writes.outdated_marks(connection, source.name)):
            return
    refusals = []
    try:
        with Guest(context.database) as guest, writer_for(source, context.settings, guest) as writer:
            if not isinstance(writer, CkanWriter):
                raise InputError("write_marks is only for CKAN")
            for (record_id, key), marks in outdated.items():
                try:
                    writer.mark(key, marks)
                except NotWrittenError:
                    continue  # the dataset is gone
                except InputError as error:
                    refusals.append(writer.describe(error))
                    continue
                with context.database.write() as connection:
                    writes.record_marks(connection, record_id, marks)
                summary.marks += len(marks)
    except (InputError, NotWrittenError) as error:
        refusals.append(str(error))
    if refusals:
        summary.problems.append(f"Not all the marks of {source.name} were written: {refusals[0].rstrip('.')}.")
