from word_count import WordCount

from toecrawl.testing import run_processor


def test_scripts_are_not_counted():
    result = run_processor(WordCount(), "<p>Three short words<script>let x</script>", url="https://example.org/a")
    assert result.items["words"] == [{"url": "https://example.org/a", "words": 3, "pass": 1}]


def test_short_pages_are_left_out():
    assert run_processor(WordCount(minimum=10), "<p>Too short").items["words"] == []
