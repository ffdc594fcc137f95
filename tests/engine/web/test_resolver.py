"""c-ares, asking a name server of our own."""

import asyncio
import socket
import struct

import pytest

from toecrawl.engine.web import resolver
from toecrawl.engine.web.dns import DnsCache
from toecrawl.engine.web.resolver import AresResolver, system_resolver

CODES = {"unknown": 3, "broken": 2}


class NameServer(asyncio.DatagramProtocol):
    """A name's first word says what becomes of it."""

    def connection_made(self, transport):
        self.transport, self.asked = transport, []

    def datagram_received(self, query, asker):
        question = query[12 : query.index(0, 12) + 5]
        fate = question[1 : 1 + question[0]].decode().partition("-")[0]
        self.asked.append(fate)
        has_address = fate in ("live", "slow") and question.endswith(b"\0\1\0\1")
        record = struct.pack(">HHHIH4B", 0xC00C, 1, 1, 600, 4, 192, 0, 2, 7) if has_address else b""
        answer = query[:2] + struct.pack(">5H", 0x8180 | CODES.get(fate, 0), 1, has_address, 0, 0) + question + record
        if fate != "lame":
            asyncio.get_running_loop().call_later(1.2 if fate == "slow" else 0, self.send, answer, asker)

    def send(self, answer, asker):
        if not self.transport.is_closing():
            self.transport.sendto(answer, asker)


@pytest.fixture
async def server():
    transport, server = await asyncio.get_running_loop().create_datagram_endpoint(NameServer, ("127.0.0.1", 0))
    server.resolve = AresResolver([f"127.0.0.1:{transport.get_extra_info('sockname')[1]}"])
    yield server
    transport.close()


async def test_lame_names_do_not_delay_others(server):
    cache = DnsCache(server.resolve, lambda: 0, 60)
    lame = [asyncio.create_task(cache.look_up(f"lame-{n}.test.")) for n in range(100)]
    answers = await asyncio.gather(*(cache.look_up(f"live-{n}.test.") for n in range(10)))
    assert [answer.addresses for answer in answers] == [["192.0.2.7"]] * 10
    assert not any(task.done() for task in lame)
    cache.close()
    await asyncio.wait(lame)


async def test_a_slow_answer_is_waited_for_even_if_the_server_is_usually_quick(server):
    for n in range(10):
        await server.resolve(f"live-{n}.test.")
    assert await server.resolve("slow.test.") == ["192.0.2.7"]


@pytest.mark.parametrize(("name", "final"), [("unknown", True), ("empty", True), ("x" * 64, True), ("broken", False)])
async def test_only_a_name_that_does_not_exist_fails_for_good(server, name, final):
    answer = await DnsCache(server.resolve, lambda: 0, 60).look_up(f"{name}.test.")
    assert (answer.addresses, answer.final) == ((), final)


async def test_the_answers_that_c_ares_keeps_are_dropped_now_and_then(server, monkeypatch):
    monkeypatch.setattr(resolver, "_LOOK_UPS_A_CHANNEL", 2)
    await server.resolve("live.test.")
    await server.resolve("live.test.")
    before = len(server.asked)
    await server.resolve("live.test.")
    assert len(server.asked) == before + 2


async def test_a_local_name_is_left_to_the_c_library():
    expected = {entry[4][0] for entry in socket.getaddrinfo("localhost", None)}
    assert set(await system_resolver("localhost")) == expected
