"""The `redis` seen filter."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import AfterValidator, model_validator

from toecrawl.engine.errors import CrawlError, Unavailable
from toecrawl.engine.order.types import JobName
from toecrawl.engine.util.server_url import ANSWER_SECONDS, CONNECT_SECONDS, ServerUrl, check_url, require_extra
from toecrawl.frontier.seen.filter import SeenBatch, SeenContext, SeenFilter
from toecrawl.frontier.seen.filters.digests import md5_digests

if TYPE_CHECKING:
    from redis import Redis

_DEFAULT_URL = "redis://127.0.0.1:6379/0"
_RedisUrl = Annotated[str, AfterValidator(lambda url: check_url(url, ("redis", "rediss"), _DEFAULT_URL))]
_SETS = 4096
_KEYS_A_CALL = 1000
_TRANSIENT_ERRORS = ("BUSY", "MISCONF", "MASTERDOWN", "NOREPLICAS")
# A script is atomic: the position is checked, the digests are used and the position moves on, all or nothing.
# Its arguments: the sets' prefix, the position that is expected, the next one, the command and the digests.
_SCRIPT = f"""
if (redis.call('GET', KEYS[1]) or '0') ~= ARGV[2] then return false end
local digests, answers = ARGV[5], {{}}
for at = 1, #digests, 16 do
    local high, low = digests:byte(at, at + 1)
    local set = ARGV[1] .. (high * 256 + low) % {_SETS}
    answers[#answers + 1] = redis.call(ARGV[4], set, digests:sub(at, at + 15)) == 1 and 'y' or 'n'
end
if ARGV[3] ~= ARGV[2] then redis.call('SET', KEYS[1], ARGV[3]) end
return table.concat(answers)
"""


class RedisSeen(SeenFilter):
    """MD5 digests in Redis, spread over 4,096 sets. Jobs that name the same `namespace` share what they have seen."""

    class Settings(SeenFilter.Settings):
        url: _RedisUrl = _DEFAULT_URL
        """The server's URL. With a password: redis://:${REDIS_PASSWORD}@host:6379/0."""
        namespace: JobName | None = None
        """Jobs that name the same namespace share what they have seen."""

        @model_validator(mode="after")
        def _is_installed(self) -> Self:
            require_extra("redis", "redis")
            return self

    settings: Settings
    _client: "Redis | None" = None
    _evicts = False

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        from redis import exceptions as errors

        try:
            yield
        except (errors.AuthenticationError, errors.AuthenticationWrongNumberOfArgsError) as error:
            raise CrawlError(self._server.error_message("refused the user name or password", error)) from None
        except (errors.ConnectionError, errors.TimeoutError, OSError) as error:
            raise Unavailable(self._server.error_message("cannot be reached", error)) from None
        except errors.RedisError as error:
            is_transient = isinstance(error, errors.OutOfMemoryError | errors.ReadOnlyError)
            is_transient = is_transient or any(word in str(error) for word in _TRANSIENT_ERRORS)
            cause = str(error).rpartition("caused error: ")[2]  # without the command and its digests
            raise (Unavailable if is_transient else CrawlError)(
                self._server.error_message("refused a command", cause)
            ) from None

    def _connect(self) -> "Redis":
        from redis import Redis
        from redis.backoff import NoBackoff
        from redis.retry import Retry

        try:
            client: Redis = Redis.from_url(
                self._server.with_secrets,
                socket_connect_timeout=CONNECT_SECONDS,
                socket_timeout=ANSWER_SECONDS,
                retry=Retry(NoBackoff(), 0),
            )
            client.connection_pool.make_connection()  # an unknown option shows only here
        except (TypeError, ValueError) as error:
            raise CrawlError(self._server.error_message("has a wrong option in its url", error)) from None
        return client

    def open(self, context: SeenContext) -> int:
        self._server = ServerUrl("Redis", self.settings.url)
        namespace = self.settings.namespace
        owner = f"toecrawl:namespace:{namespace}" if namespace else f"toecrawl:crawl:{context.crawl_id}"
        self._prefix = f"{owner}:{context.pass_number}:"
        self._position_key = f"{self._prefix}position:{context.crawl_id}"
        with self._errors():
            client: Any = self._connect()
            self._client = client
            if not namespace:
                last_pass = int(client.get(f"{owner}:pass") or 0)
                if last_pass not in (0, context.pass_number):
                    endings = [f"position:{context.crawl_id}", *range(_SETS)]
                    client.unlink(*(f"{owner}:{last_pass}:{ending}" for ending in endings))
                client.set(f"{owner}:pass", context.pass_number)
            self._position = int(client.get(self._position_key) or 0)
            client.setnx(self._position_key, 0)  # so that it counts as open only once it can be written
            memory = client.pipeline(transaction=False).info("memory").execute(raise_on_error=False)[0]
        if isinstance(memory, dict):  # not every user may ask
            self._evicts = bool(memory.get("maxmemory")) and "allkeys" in memory.get("maxmemory_policy", "")
        return self._position

    def _calls(self, command: str, keys: Sequence[str], next_position: int) -> list[tuple[object, ...]]:
        """The arguments of script calls, each too short to hold the server up. The last moves the position on."""
        starts = range(0, len(keys) or 1, _KEYS_A_CALL)
        return [
            (
                *(self._position_key, self._prefix, self._position),
                next_position if start == starts[-1] else self._position,
                command,
                b"".join(md5_digests(keys[start : start + _KEYS_A_CALL])),
            )
            for start in starts
        ]

    def _send(self, calls: list[tuple[object, ...]]) -> bytes:
        assert self._client
        with self._errors():
            pipeline: Any = self._client.pipeline(transaction=False)
            for call in calls:
                pipeline.eval(_SCRIPT, 1, *call)
            answers = pipeline.execute()
        if not all(isinstance(answer, bytes) for answer in answers):
            raise self._server.lost_data_error()
        return b"".join(answers)

    def contains(self, keys: Sequence[str]) -> list[bool]:
        return [answer == "y" for answer in self._send(self._calls("SISMEMBER", keys, self._position)).decode()]

    def add(self, batch: SeenBatch) -> None:
        position = max(self._position, batch.position)
        calls = self._calls("SADD", batch.keys, position)
        self._send(calls[:-1])
        self._send(calls[-1:])  # apart, since a pipeline goes on after a call that fails
        self._position = position

    def close(self) -> None:
        if self._client:
            self._client.close()
            self._client = None

    def warning(self) -> str:
        if not self._evicts:
            return ""
        return f"{self._server.name} drops keys when it is full, so URLs may be fetched twice; set it to noeviction"
