from toecrawl.processors.fetch.browser.polls import LongPolls, Polls


def rounds_allowed(digests):
    polls = Polls()
    for count, digest in enumerate(digests):
        if polls.is_poll("/a"):
            return count
        polls.answered("/a", str(digest))
    return None


def test_a_poll_is_known_sooner_if_its_answer_stays_the_same():
    assert (rounds_allowed([1] * 100), rounds_allowed(range(100)), rounds_allowed(range(20))) == (4, 25, None)


def test_many_requests_at_once_are_no_poll():
    polls = Polls()
    assert not any(polls.is_poll("/a") for _ in range(100))
    for _ in range(100):
        polls.answered("/a", "the same")
    assert not polls.is_poll("/a")


def test_a_path_that_leaves_pages_waiting_gets_less_patience_but_not_for_ever():
    long_polls, patience = LongPolls(), []
    for _ in range(26):
        patience.append(long_polls.patience("/a", 10))
        long_polls.missed("/a")
    assert patience == [10, 10, *[1] * 23, 10]
    long_polls.answered("/a", 2)
    assert (long_polls.patience("/a", 10), long_polls.patience("/b", 10)) == (8, 10)
