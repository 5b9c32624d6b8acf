"""The commands, one in each module. A command imports what it needs when it runs, so that `--help` is instant."""

from importlib import import_module

import click

from linkhealth import __version__
from linkhealth.cli.common import Commands, config_option

# In the order of use, which is the order of the help.
_COMMANDS = "run ingest crawl apply check plan report export notify serve schedule withdraw copy demo".split()


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="linkhealth")
@config_option
def main() -> None:
    """Watch the links of a data catalogue, politely, and say which are broken.

    \b
    Try it:        linkhealth demo
    Your records:  linkhealth run FOLDER

    Exit codes: 0 done; 1 failed links (check, report --fail-on) or a failed quality gate; 2 bad usage or
    configuration; 3 partly done.
    """


for _name in _COMMANDS:
    main.add_command(getattr(import_module(f"linkhealth.cli.{_name}"), _name))
