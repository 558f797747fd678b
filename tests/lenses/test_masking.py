import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from blindjury.lenses.masking import Masker
from support.sources import noise, private_key

KEY = "ghp_" + noise(36)
KNOWN = noise(24, seed=5)
PIECES = [
    KEY,
    KNOWN,
    f'password = "{noise(20)}"',
    "\n".join(private_key(2)),
    *private_key(1),
    "\n",
    "\r\n",
    " ",
    '"',
    "a",
]


def test_the_placeholder_is_short_and_the_same_in_every_run():
    assert re.fullmatch(r"see \[secret:[0-9a-f]{4}\]\.", Masker().mask(f"see {KEY}."))
    assert Masker().mask(KEY) == Masker([KNOWN]).mask(KEY)


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=8), max_size=12).map("".join))
@example(KNOWN + KEY + KNOWN)
def test_masking_keeps_lines_is_idempotent_and_can_be_undone(text):
    masker = Masker([KNOWN])
    masked = masker.mask(text)
    assert masked.count("\n") == text.count("\n")
    assert KNOWN not in masked
    assert masker.mask(masked) == masked
    assert masker.unmask(masked) == text


def test_thousands_of_secrets_each_come_back_as_themselves():
    values = [noise(20, seed=seed) for seed in range(3000)]
    masker = Masker(values)
    masked = masker.mask(" ".join(values))
    assert len(set(masked.split())) == 3000
    assert not set(masked.split()) & set(values)
    assert masker.unmask(masked).split() == values


def test_a_known_secret_cut_short_is_still_hidden():
    assert KNOWN[:12] not in Masker([KNOWN]).mask(f'password = "{KNOWN[:15]}')


def test_a_text_is_masked_alike_whatever_came_before():
    masker = Masker()
    before = masker.mask(f"id {KNOWN}")
    assert KNOWN not in masker.mask(f'password = "{KNOWN}"')
    assert masker.mask(f"id {KNOWN}") == before


@pytest.mark.parametrize("shown", [slice(None), slice(0, 4), slice(3, None)])
def test_part_of_a_key_with_line_numbers_is_hidden(shown):
    lines = private_key()
    masked = Masker().mask("\n".join(f"{number}| {line}" for number, line in enumerate(lines[shown], 998)))
    assert not [line for line in lines[1:-1] if line in masked]


def test_an_unknown_placeholder_is_left_alone():
    assert Masker().unmask("[secret:0000]") == "[secret:0000]"
