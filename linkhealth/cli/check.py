"""`linkhealth check`."""

import json
from collections.abc import Sequence

import click

from linkhealth.cli.common import PARTLY_DONE, config_option, load, warn
from linkhealth.domain.enums import Outcome, Protocol, Role


@click.command()
@click.argument("urls", metavar="URL...", nargs=-1, required=True)
@click.option("--role", type=click.Choice([role.value for role in Role]), help="Default: inferred from the URL.")
@click.option("--protocol", type=click.Choice([kind.value for kind in Protocol]), help="Default: inferred.")
@click.option("--layer", default="", help="The layer that the service should offer.")
@click.option("--json", "as_json", is_flag=True, help="Write one line of JSON for each URL.")
@config_option
def check(urls: Sequence[str], role: str | None, protocol: str | None, layer: str, as_json: bool) -> None:
    """Check URLs and explain each verdict. Nothing is stored.

    It exits with 1 only if a link has failed, not if it is merely unverifiable or having a bad moment.
    """
    from linkhealth.domain.verdicts import Verdict
    from linkhealth.net import event_loop
    from linkhealth.report.explanation import explanation_data, explanation_lines
    from linkhealth.services.check import check_urls

    found = event_loop.run(check_urls(load(), urls, role, protocol or "", layer))
    for link, verdict in found:
        if not isinstance(verdict, Verdict):
            warn(f"{link.url} was not checked: {verdict}.")
        else:
            click.echo(
                json.dumps(explanation_data(link, verdict)) if as_json else "\n".join(explanation_lines(link, verdict))
            )
    verdicts = [verdict for _, verdict in found if isinstance(verdict, Verdict)]
    if any(verdict.outcome is Outcome.FAILED for verdict in verdicts):
        raise click.exceptions.Exit(1)
    if len(verdicts) < len(found):
        raise click.exceptions.Exit(PARTLY_DONE)
