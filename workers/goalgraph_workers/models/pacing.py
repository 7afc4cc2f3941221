"""Limits on a model's requests and tokens a minute, shared by all workers through Redis.

The window slides, so no minute holds more than the limit. If Redis is emptied, the minute starts again.
"""

import asyncio
import random
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cache

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from goalgraph_shared.process.addresses import broker_url
from goalgraph_shared.settings.tables import ModelSettings
from goalgraph_workers.runtime.attempt import Attempt, HandBack

_MAX_WAIT_IN_SLOT_SECONDS = 3.0
_LOOK_AGAIN_SECONDS = 0.25

# KEYS: calls by start time; tokens by call; calls under way. Returns 0, or the milliseconds to wait.
_TAKE = """
local id, tokens, max_requests, max_tokens = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local window, clock = tonumber(ARGV[5]), redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local function tokens_of(call) return tonumber(redis.call('HGET', KEYS[2], call) or 0) end
for _, call in ipairs(redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', now - window)) do
    redis.call('HINCRBY', KEYS[2], 'total', string.format('%d', -tokens_of(call)))
    redis.call('HDEL', KEYS[2], call)
    redis.call('SREM', KEYS[3], call)
    redis.call('ZREM', KEYS[1], call)
end
local count = redis.call('ZCARD', KEYS[1])
local too_many = max_requests > 0 and count >= max_requests
-- A call that is larger than the limit goes when it has the minute to itself.
local too_large = max_tokens > 0 and count > 0 and tokens_of('total') + tokens > max_tokens
if too_many or too_large then
    -- A call under way may yet give back most of what it reserved.
    if not too_many and redis.call('SCARD', KEYS[3]) > 0 then return tonumber(ARGV[6]) end
    return math.max(1, tonumber(redis.call('ZRANGE', KEYS[1], 0, 0, 'WITHSCORES')[2]) + window - now)
end
redis.call('ZADD', KEYS[1], string.format('%.0f', now), id)
redis.call('HSET', KEYS[2], id, ARGV[2])
redis.call('HINCRBY', KEYS[2], 'total', ARGV[2])
redis.call('SADD', KEYS[3], id)
for _, key in ipairs(KEYS) do redis.call('PEXPIRE', key, ARGV[5]) end
return 0
"""
_SETTLE = """
local reserved = redis.call('HGET', KEYS[2], ARGV[1])
if reserved then
    redis.call('HINCRBY', KEYS[2], 'total', string.format('%d', ARGV[2] - reserved))
    redis.call('HSET', KEYS[2], ARGV[1], ARGV[2])
    redis.call('SREM', KEYS[3], ARGV[1])
end
"""


@dataclass
class Share:
    """One call's part of the minute. Set `tokens` to what it really used."""

    tokens: int
    id: str = ""


class Window:
    def __init__(self, url: str, model: str, limits: ModelSettings, seconds: float = 60) -> None:
        self._redis = connect(url)
        self._keys = [f"goalgraph:pace:{{{model}}}:{part}" for part in ("calls", "tokens", "open")]
        self._limits = (limits.requests_per_minute or 0, limits.tokens_per_minute or 0, round(seconds * 1000))

    def take(self, share: Share) -> float:
        """0 if the call may start and has been counted, or else the seconds until it is worth asking again."""
        share.id, again = secrets.token_hex(8), round(_LOOK_AGAIN_SECONDS * 1000)
        try:
            return int(self._redis.eval(_TAKE, 3, *self._keys, share.id, share.tokens, *self._limits, again)) / 1000
        except redis.RedisError:
            return _MAX_WAIT_IN_SLOT_SECONDS / 3

    def settle(self, share: Share) -> None:
        with suppress(redis.RedisError):
            self._redis.eval(_SETTLE, 3, *self._keys, share.id, share.tokens)


@asynccontextmanager
async def paced(attempt: Attempt, model: str, most_tokens: int) -> AsyncIterator[Share]:
    """Wait for room in the model's minute."""
    share, limits = Share(most_tokens), attempt.settings.models.get(model)
    if limits is None or not (limits.requests_per_minute or limits.tokens_per_minute):
        yield share
        return
    window = Window(broker_url(attempt.settings), model, limits)
    with attempt.outside_deadline():
        await _wait_for_room(window, share)
    try:
        yield share
    finally:
        await asyncio.to_thread(window.settle, share)


async def _wait_for_room(window: Window, share: Share) -> None:
    waited = 0.0
    while seconds := await asyncio.to_thread(window.take, share):
        waited += seconds
        if waited > _MAX_WAIT_IN_SLOT_SECONDS:
            # Spread out, so that the tasks that wait do not all come back for the same place.
            raise HandBack(seconds + random.uniform(0, _MAX_WAIT_IN_SLOT_SECONDS))
        await asyncio.sleep(seconds)


@cache
def connect(url: str) -> redis.Redis:
    return redis.Redis.from_url(url, socket_timeout=5, socket_connect_timeout=2, retry=Retry(NoBackoff(), 1))
