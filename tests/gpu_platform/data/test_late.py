import base64
import random
import re

from gpu_platform.data import late

KEY = late.Token("secret", "ngc-Key_1")


def test_a_token_is_dns_safe_and_found_inside_text():
    assert re.fullmatch("[a-z0-9]+", str(KEY))
    assert late.find({"a": [f"https://{KEY}.{late.GATEWAY_ADDRESS}/"]}) == {KEY, late.GATEWAY_ADDRESS}


def test_encoding_waits_for_its_secret():
    token = late.encoded(f"user:{KEY}")
    assert late.fill(token, {}) == token
    assert base64.b64decode(late.fill(token, {KEY: "pä\\ss"})).decode() == "user:pä\\ss"
    assert late.describe([token, str(late.GATEWAY_ADDRESS)]) == ["[secret]", "[gateway address]"]


def test_any_secret_arrives_to_the_letter():
    chance = random.Random(1)
    for _ in range(200):
        secret = "".join(chance.choices(["\\", "1", "$", "{{", "\n", '"', "é", str(KEY)], k=6))
        assert late.fill({"a": [f"<{KEY}>", 1]}, {KEY: secret}) == {"a": [f"<{secret}>", 1]}
