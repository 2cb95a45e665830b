"""A date is read as its writer meant it, or is refused."""

import numpy as np
import pytest

from nirb_tools.files.tables.dates import is_date, read_dates


@pytest.mark.parametrize(
    "cell",
    [
        "2024-02-01 10:00",
        "2024/2/1 10:00",
        "1.2.24 10:00",
        "10:00 01.02.2024",
        "Thu 01.02.2024 10:00",
        "1-Feb-24 10:00 AM",
        "2024-02-01T10:00Z",
        "2024-02-01 10:00 UTC",
        "2024-02-01 11:00 UTC+1",
        "2024-02-01 07:00 GMT-03:00",
    ],
)
def test_ways_to_write_one_moment(cell):
    assert is_date(cell)
    assert read_dates({"line 2": cell})[0] == np.datetime64("2024-02-01T10:00")


@pytest.mark.parametrize(
    "cell, cause",
    [
        ("01 02 2024", "two ways"),
        ("Thu 01/02/2024", "two ways"),
        ("24-02-01", "two ways"),
        ("2024-02-01 10:00 CET", "as an offset"),
        ("30.02.2024", "not a whole date"),
    ],
)
def test_nothing_is_guessed(cell, cause):
    with pytest.raises(ValueError, match=f"line 2: .*{cause}"):
        read_dates({"line 2": cell})


@pytest.mark.parametrize(
    "cell", ["", "1.5", "1,5", "20240201", "12 hours", "granite", "May", "3 d"]
)
def test_numbers_durations_and_words_are_no_dates(cell):
    assert not is_date(cell)
