import pytest

from toecrawl.engine.order.units import format_duration, format_size, parse_duration, parse_size


def test_amounts_as_people_write_them():
    assert [parse_duration(each) for each in (0, 1.5, "90", "250ms", " 5 M ", "2h")] == [0, 1.5, 90, 0.25, 300, 7200]
    assert [parse_size(each) for each in (7, "10MB", "10 mib", "1.5KB")] == [7, 10**7, 10 << 20, 1500]


@pytest.mark.parametrize("parse", [parse_duration, parse_size])
@pytest.mark.parametrize("value", [-1, "-1", True, None, [], "", "5 apples", "1,5", float("nan"), "9" * 400])
def test_what_is_no_amount(parse, value):
    with pytest.raises(ValueError, match="must be a number of"):
        parse(value)


def test_amounts_as_they_are_shown():
    assert [format_duration(each) for each in (0.25, 10, 61, 3725)] == ["0.2 s", "10 s", "1 min 1 s", "1 h 2 min"]
    assert [format_size(each) for each in (999, 1500, 2e9, 3e15)] == ["999 B", "1.5 KB", "2.0 GB", "3000.0 TB"]
