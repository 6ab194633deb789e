import json

import pytest

from raterwise import InputError
from raterwise.data.coding import Coder
from raterwise.io import ReadOptions, read


@pytest.fixture
def save(tmp_path):
    """Write text, bytes or JSON to a file, and give its path."""

    def save(content, name="ratings.csv"):
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def rows(save):
    """The rows that this content reads as, whether or not it is coded on the way."""

    def rows(content, **options):
        path, options = save(content), ReadOptions(**options)
        coded = read(path, options, Coder).decoded().rows.rows()
        assert coded == read(path, options).rows.rows()
        return coded

    return rows


@pytest.fixture
def refusal(rows):
    """The one line with which this content is refused."""

    def refusal(content, **options):
        with pytest.raises(InputError) as raised:
            rows(content, **options)
        assert "\n" not in str(raised.value)
        return str(raised.value)

    return refusal
