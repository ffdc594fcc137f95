from toecrawl.engine.util.lru import LruCache


def held(cache):
    return "".join(key for key in "abcd" if cache.get(key))


def test_the_least_recently_used_make_room():
    cache = LruCache(10)
    for key in "abc":
        cache.put(key, key, 3)
    cache.get("a")
    cache.put("d", "d", 7)
    assert held(cache) == "ad"


def test_a_replaced_value_gives_its_room_back():
    cache = LruCache(10)
    for key in "abbbb":
        cache.put(key, key, 5)
    assert held(cache) == "ab"


def test_a_value_over_the_limit_stays_until_the_next_comes():
    cache = LruCache(10)
    cache.put("a", "a", 99)
    assert held(cache) == "a"
    cache.put("b", "b", 1)
    assert held(cache) == "b"


def test_a_peek_does_not_save_a_value_from_eviction():
    evicted = []
    cache = LruCache(2, on_evict=evicted.append)
    for key in "abb":
        cache.put(key, key.upper(), 1)
    assert (cache.peek("a"), cache.peek("c"), evicted) == ("A", None, [])
    cache.put("c", "C", 1)
    assert (held(cache), evicted) == ("bc", ["a"])
