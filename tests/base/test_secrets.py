import random
import subprocess
import sys

import pytest

from aimemory_vault.base.secrets import labels, mask, mask_name, values
from aimemory_vault.base.secrets.frozen import comparable, mask_as_released
from helpers import real_vault
from secret_corpus import false_hits, missed, samples

FILLER = "Ab3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF"  # joined below, so that no scanner takes this file for a leak


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("key AKIA" + FILLER[:16].upper(), "key [masked AWS key]"),
        (f"用ghp_{FILLER}登录", "用[masked GitHub token]登录"),
        (f"KEY=sk-ant-{FILLER}", "KEY=[masked API key]"),
        (f"xoxb-{FILLER}", "[masked access token]"),
        (f"Authorization: Bearer {FILLER}", "Authorization: Bearer [masked access token]"),
        (f"eyJ{FILLER}.eyJ{FILLER}.{FILLER}", "[masked JWT]"),
        ("postgres://app:s3cret@db/shop", "postgres://app:[masked password in a URL]@db/shop"),
        ('"password": "hunter2!"', '"password": "[masked password]"'),
        (f"CLIENT_SECRET={FILLER}", "CLIENT_SECRET=[masked credential]"),
        (
            f"-----BEGIN {'PRIVATE'} KEY-----\n{FILLER}\n-----END PRIVATE KEY-----\nx",
            "[masked private key]\n\n\nx",
        ),
    ],
)
def test_a_secret_is_masked_and_its_line_given(text, masked):
    result, found = mask(f"first line\n{text}")
    assert (result, [secret.line for secret in found]) == (f"first line\n{masked}", [2])
    assert mask(result) == (result, [])


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("**Password**: `{}`, then log in.", "**Password**: `[masked password]`, then log in."),
        ("(the password is {}).", "(the password is [masked password])."),
        ("DB_PASS={}&&ls", "DB_PASS=[masked password]&&ls"),
        ("DB_PASS={}; make", "DB_PASS=[masked password]; make"),
        ("/in?password={}&next=1", "/in?password=[masked password]&next=1"),
        ("mysql -p'{} x' shop", "mysql -p'[masked password]' shop"),
        ("İİ 密码：{}，请保密", "İİ 密码：[masked password]，请保密"),
        ("password: {}" + "x7" * 500 + " end", "password: [masked password] end"),
        (
            "QUJD" * 900 + " pwd={0} token={0}" + "QUJD" * 900 + ".",
            "QUJD" * 900 + " pwd=[masked password] token=[masked credential].",
        ),
    ],
    ids=lambda text: text[:20],
)
def test_only_the_secret_goes(text, masked):
    assert mask(text.format(FILLER[:12]))[0] == masked


@pytest.mark.parametrize("seed", range(3))
def test_the_rates_on_the_corpus(seed):
    assert len(missed("secrets.txt", seed)) <= 2
    assert len(false_hits("ordinary.txt", seed)) <= 1


@pytest.mark.parametrize("space", ["\u00a0", "\u3000"])
def test_other_spaces_hide_no_secret(space):
    for text, _ in samples("secrets.txt", 0):
        assert mask(text.replace(" ", space))[0].replace(space, " ") == mask(text)[0]


@pytest.mark.parametrize("name", ["solo", "team"])
def test_nothing_in_a_real_vault_is_masked(tmp_path, name):
    for path in real_vault(name, tmp_path).root.rglob("*.*"):
        text = path.read_text("utf-8") if path.is_file() else ""
        assert [line for line in (path.name, text, *text.split("\n")) if mask(line)[1]] == []


def test_masking_twice_changes_nothing_and_keeps_the_lines():
    rng = random.Random(1)
    lines = [text for file in ("secrets.txt", "ordinary.txt") for text, _ in samples(file, 1)]
    for _ in range(500):
        pieces = (line[rng.randrange(8) : rng.randrange(10, 90)] for line in rng.sample(lines, 4))
        text = rng.choice(["", " ", "\n", ": ", "="]).join(pieces)
        masked = mask(text)[0]
        assert (mask(masked), masked.count("\n")) == ((masked, []), text.count("\n"))


def test_a_text_compares_equal_to_what_either_release_made_of_it():
    for file in ("secrets.txt", "ordinary.txt"):
        for text, _ in samples(file, 0):
            assert comparable(text) == comparable(mask(text)[0]) == comparable(mask_as_released(text))


def test_a_word_that_is_no_secret_stays_and_others_do_not():
    text = f"password: rye2031, token={FILLER}"
    assert mask(text, ["rye2031"])[0] == "password: rye2031, token=[masked credential]"
    assert mask(text, [f"token={FILLER}"])[0] == f"password: [masked password], token={FILLER}"
    assert len(mask(text, ["rye", FILLER[:-1], "password", ""])[1]) == 2


def test_a_name_stays_a_name_of_its_own():
    first, second = (mask_name(f"notes/ghp_{FILLER}{n}.ann.md") for n in "12")
    assert first != second
    assert (first[:13], first[19:], mask_name(first)) == ("notes/masked-", ".ann.md", first)
    assert mask_name("handoff_password-reset-2.gpt-5.md") == "handoff_password-reset-2.gpt-5.md"


@pytest.mark.parametrize("piece", ["token=", "password:", "key", "pass='", "|pw|\n|-|\n", "mysql -p$"])
def test_the_text_that_is_judged_grows_no_faster_than_the_input(monkeypatch, piece):
    judged = []
    monkeypatch.setattr(values, "is_secret", lambda value, *_: judged.append(len(value)))
    mask(piece * 300)
    assert sum(judged) <= 300 * 200


def test_plain_text_is_not_looked_into(monkeypatch):
    monkeypatch.setattr(labels, "_after_label", None)
    monkeypatch.setattr(values, "is_secret", None)
    assert mask("Baked the rye loaf.") == ("Baked the rye loaf.", [])


def test_a_hook_can_afford_the_import():
    code = """import re, sys; before = set(sys.modules)
import aimemory_vault.base.secrets
print(*(name for name in set(sys.modules) - before if not name.startswith("aimemory_vault")))"""
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert set(imported.stdout.split()) <= {"collections.abc", "bisect", "_bisect"}
