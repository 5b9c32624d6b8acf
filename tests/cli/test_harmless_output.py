import csv
from io import StringIO

import click
import pytest
from click.testing import CliRunner

from linkhealth.cli import main
from linkhealth.cli.common import Commands
from linkhealth.report.export import write_csv
from tests.support.web import Reply


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("a\x1b[2Jb\x07\x9b1m\x08", "a [2Jb 1m "),
        ("\x1b=1+1", "' =1+1"),
        ("shown\rhidden", "shown hidden"),
        ("two\r\nlines\nand\ta tab", "two\r\nlines\nand\ta tab"),
    ],
)
def test_csv_holds_nothing_that_a_terminal_obeys(text, cell):
    write_csv(["title"], [[text]], out := StringIO(newline=""))
    assert list(csv.reader(StringIO(out.getvalue(), newline=""))) == [["title"], [cell]]


@pytest.mark.parametrize("in_a_task", [False, True])
def test_running_out_of_memory_is_one_line(in_a_task):
    @click.command()
    def allocate():
        if in_a_task:
            raise ExceptionGroup("tasks", [MemoryError()])
        bytearray(2**62)

    result = CliRunner().invoke(Commands(commands=[allocate]), ["allocate"], catch_exceptions=False)
    assert result.exit_code == 3 and result.stderr.startswith("Error: Out of memory.")


@pytest.mark.parametrize("path", ["/a.zip", "/rest/services/Tides/MapServer"])
def test_a_key_that_the_server_repeats_is_not_shown(portal, web, path):
    answer = Reply('{"error": {"code": 400, "message": "No such account: hunter2"}}')
    url = web.host({path: answer}) + path + "?token=hunter2"
    shown = CliRunner().invoke(main, ["--config", str(portal.config), "check", url]).output
    assert "No such account: ***" in shown and "hunter2" not in shown
