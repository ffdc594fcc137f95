import re

from hypothesis import given
from hypothesis import strategies as st

from toecrawl.engine.web.urls import parse_url
from toecrawl.processors.postprocess.traps.dates import years_pattern
from toecrawl.processors.postprocess.traps.families import family_of
from toecrawl.processors.postprocess.traps.noise import without_noise

YEARS = st.integers(1000, 9999)
PARTS = [*"/?&=;-.'(%_", "2031", "05", "7", "year", "month", "token", "date", "a1b2c3d4e5", "1234567890", "x", "茶"]
URLS = st.lists(st.sampled_from(PARTS), max_size=14).map(lambda parts: parse_url("http://a.test/" + "".join(parts)))


@given(YEARS, YEARS, YEARS)
def test_a_pattern_of_years_matches_just_those(first, last, other):
    for year in (first - 1, first, other, last, last + 1):
        assert bool(re.fullmatch(years_pattern(first, last), str(year))) == (first <= year <= last)


@given(URLS, URLS)
def test_a_url_matches_the_start_of_its_family(url, via):
    family = family_of(url, via, 1.8e9)
    assert family is None or (re.search(family.start_pattern, url) and "'" not in family.start_pattern)


@given(st.integers(0, 10**9 - 1), st.sampled_from(["visitors: {}", "{:,} hits", "浏览\n\n{}\n次", "took {} ms"]))
def test_a_count_goes_and_the_numbers_around_it_stay(count, form):
    texts = {
        without_noise(f"Price 25\n\n{form.format(each % 1000 if 'ms' in form else each)}\n\nLot 7")
        for each in (count, 1)
    }
    assert len(texts) == 1 and re.findall(r"\d+", texts.pop()) == ["25", "7"]
