import re

import pytest
from requests.auth import HTTPDigestAuth
from requests.utils import parse_dict_header

from toecrawl.webui.digest import MAX_USES, NONCE_SECONDS, DigestAuthority
from toecrawl.webui.errors import Refusal


class Door:
    def __init__(self, password="secret"):
        self.now = 5000.0
        self.authority = DigestAuthority(password, "/engine", lambda: self.now)

    def refusal(self, credentials, method="GET", target="/engine"):
        try:
            return self.authority.check(method, target, credentials)
        except Refusal as refusal:
            assert refusal.status == 401
            return refusal

    def signer(self, user="admin", password="secret", challenge=None):
        """Each call gives the credentials of one more request, as the requests library makes them."""
        auth = HTTPDigestAuth(user, password)
        auth.init_per_thread_state()
        auth._thread_local.chal = parse_dict_header((challenge or self.refusal("").challenge).removeprefix("Digest "))
        return lambda: auth.build_digest_header("GET", "http://console.test/engine").removeprefix("Digest ")


@pytest.mark.parametrize(("user", "password"), [("admin", "secret"), ("", "a:b"), ("档案, x=y", "口令 é")])
def test_any_user_gets_in_with_the_password_only(user, password):
    door = Door(password)
    assert door.refusal(door.signer(user, password)()) is None
    wrong = door.refusal(door.signer(user, password + "x")())
    assert "password is wrong" in str(wrong) and "stale" not in wrong.challenge


def test_credentials_serve_once_in_any_order_and_for_one_request():
    door = Door()
    sign = door.signer()
    first, second = sign(), sign()
    assert door.refusal(first, method="POST") and door.refusal(first, target="/engine/job/x")
    assert (door.refusal(second), door.refusal(first)) == (None, None)
    assert all("stale=true" in door.refusal(each).challenge for each in (first, second))


def test_a_nonce_expires_and_is_then_forgotten():
    door = Door()
    sign = door.signer()
    door.now += NONCE_SECONDS - 1
    assert door.refusal(used := sign()) is None
    door.now += 1
    assert all("stale=true" in door.refusal(each).challenge for each in (sign(), used))
    assert door.authority._counts_used == {}
    assert door.refusal(door.signer()()) is None


def test_a_nonce_wears_out():
    door = Door()
    sign = door.signer()
    assert [door.refusal(sign()) is None for _ in range(MAX_USES + 1)] == [True] * MAX_USES + [False]


def test_only_its_own_nonces_count():
    door = Door()
    own = door.refusal("").challenge
    made_up = [re.sub(r'nonce="\d+', f'nonce="{time}', own) for time in ("999999", "x", "")]
    for challenge in [Door().refusal("").challenge, *made_up]:
        assert "stale=true" in door.refusal(door.signer(challenge=challenge)()).challenge


@pytest.mark.parametrize("text", ['"' * 4000, 'a="\\' * 2000, 'uri="/engine", nc=00000001, response="\udcff"', "nc=-1"])
def test_nonsense_is_refused(text):
    assert Door().refusal(text).challenge.startswith("Digest ")


def test_a_client_may_leave_out_qop_and_its_credentials_still_serve_once():
    door = Door()
    challenge = door.refusal("").challenge.replace(', qop="auth"', "")
    credentials = door.signer(challenge=challenge)()
    assert "qop" not in credentials and door.refusal(credentials, method="POST")
    assert door.refusal(credentials) is None
    assert "stale=true" in door.refusal(credentials).challenge
    assert "password is wrong" in str(door.refusal(door.signer(password="other", challenge=challenge)()))
