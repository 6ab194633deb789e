"""Layouts that tools and people write. Each folder has options, the right reading and a note."""

import csv
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from raterwise.cli import make_app

LAYOUTS = Path(__file__).parent / "layouts"


def convert(folder, output):
    options = shlex.split((folder / "options.txt").read_text())
    source = next(folder.glob("input*"))
    return CliRunner().invoke(
        make_app(("convert",)), ["convert", str(source), "-o", str(output), *options]
    )


def cells(path):
    return sorted(csv.reader(path.read_text().splitlines()))


@pytest.mark.parametrize("folder", sorted(LAYOUTS.iterdir()), ids=lambda folder: folder.name)
def test_layout(folder, tmp_path):
    result = convert(folder, tmp_path / "out.csv")
    if folder.name == "label_studio_csv_data_id":
        assert "--item 'text'" in result.output + str(result.exception)
    else:
        assert result.exit_code == 0, (result.output, result.exception)
        assert cells(tmp_path / "out.csv") == cells(folder / "expected.csv")
