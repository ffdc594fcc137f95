from hypothesis import example, given, settings
from hypothesis import strategies as st

from support.sharded import hosts_of
from toecrawl.engine.shard.outbox import LinkOutbox
from toecrawl.engine.shard.partition import Shard, part_number
from toecrawl.engine.storage.staging import KnownUrl
from toecrawl.engine.util.pacing import at_once

HOST = hosts_of(1)[0]


class End:
    """A shard's outbox over a plain dict. A crash loses all that was not written."""

    def __init__(self, number):
        self.shard, self.stored, self.urls = Shard(number, 2), {}, []
        self.crash()

    def crash(self):
        self.outbox, self.waiting, self.unwritten = LinkOutbox(self.stored, self.shard), [], {}

    def commit(self, urls=()):
        changes, self.unwritten = self.unwritten, {}
        for staged in self.waiting:
            changes |= staged.rows
            self.urls += [known.url for known in staged.known]
        at_once(self.outbox.plan(urls, changes))
        self.stored.update(changes)
        self.outbox.committed()
        self.waiting = []


STEPS = ["write", "deliver", "commit", "acknowledge", "acknowledge in memory", "sender crashes", "receiver crashes"]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(STEPS), max_size=40))
@example(["write", "deliver", "commit", "acknowledge in memory"])
@example(["write", "deliver", "commit", "acknowledge in memory", "sender crashes"])
def test_whatever_is_lost_or_repeated_each_url_arrives_once_and_in_order(steps):
    sender, receiver, written = End(0), End(1), []
    for step in [*steps, "deliver", "commit", "acknowledge"]:
        if step == "write":
            written.append(f"http://{HOST}/{len(written)}")
            sender.commit([KnownUrl(written[-1], "L", "", "", how="force")])
        elif step == "deliver" and (staged := receiver.outbox.receive(0, *sender.outbox.next_batches(1))):
            receiver.waiting.append(staged)
        elif step == "commit":
            receiver.commit()
        elif step.startswith("acknowledge"):
            sender.unwritten |= sender.outbox.acknowledge(1, receiver.outbox.received[0])
            if step == "acknowledge":
                sender.commit()
        elif step.endswith("crashes"):
            (sender if step.startswith("sender") else receiver).crash()
    assert receiver.urls == written
    assert sender.outbox.next_batches(1)[1] == []
    assert not [key for key, value in sender.stored.items() if value and b"#" in key[:4]]


def test_a_site_stays_whole_and_stays_where_stored_crawls_have_it():
    owner = Shard(0, 7).owner_of
    assert len({owner(url) for url in ("http://a.com.cn/", "https://bbs.a.com.cn:8443/x", "http://www.a.com.cn/")}) == 1
    assert [owner(f"http://site{number}.example/") for number in range(8)] == [1, 5, 6, 5, 0, 5, 0, 0]


def test_the_parts_of_a_file_are_told_from_other_files():
    names = ["crawl.log", "crawl-0.log", "crawl-12.log", "crawl-01.log", "crawl-x.log", "crawl-1.log.gz"]
    assert [part_number("logs/crawl.log", name) for name in names] == [-1, 0, 12, None, None, None]
