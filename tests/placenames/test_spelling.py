import unicodedata

import pytest
from anyascii import anyascii
from hypothesis import given
from hypothesis import strategies as st

from matchgauge import InputError
from matchgauge.placenames.inputs.spelling import Spelling

TRICKY = (
    "aAeEoOuUßẞİıőÖйгが한ΣςＡﬁ北क़\u0301\u0308\u0306\u3099\u00ad\u200b\u00a0'’-–./ \t\n\0😀1½\u212b"
)
names = st.lists(st.text(TRICKY, max_size=8) | st.text(max_size=8), max_size=12)


def keys(texts, **options):
    return Spelling(**options).keys(texts).to_pylist()


def documented_key(name):
    """The standard rules as docs/placenames.md words them, a character at a time."""
    spelt = ""
    for character in unicodedata.normalize("NFC", name):
        category = unicodedata.category(character)
        if category[0] in "LMN":
            spelt += "".join(c for c in anyascii(character.casefold()).lower() if c.isalnum())
        elif category != "Cf" and character not in "'`´‘’‛′":
            spelt += " "
    return " ".join(spelt.split())


@pytest.mark.parametrize(
    ("key", "spellings"),
    [
        ("gyor", ["Győr", "GYŐR", "Gyor", "Gyo\u030br", " gyor\u00a0"]),
        ("giessen", ["Gießen", "GIEẞEN", "Giessen", "Gie\u00adßen"]),
        ("baden baden", ["Baden-Baden", "Baden – Baden", "baden  baden", "Baden\nBaden"]),
        ("st polten", ["St. Pölten", "St.Pölten", "St Polten"]),
        ("ofallon", ["O'Fallon", "O’Fallon", "OFallon"]),
        ("istanbul", ["İstanbul", "ISTANBUL", "ıstanbul"]),
        ("lodz", ["Łódź"]),
        ("moskva", ["Москва"]),
        ("", ["", None, "  ", "?", "--", "😀"]),
    ],
)
def test_spellings_of_one_name_share_a_key(key, spellings):
    assert keys(spellings) == [key] * len(spellings)


@given(names)
def test_keys_follow_the_documented_rules(texts):
    kept = ("CJK", "ARABIC LETTER", "HEBREW LETTER", "THAI CHARACTER")
    texts = [t for t in texts if not any(unicodedata.name(c, "").startswith(kept) for c in t)]
    assert keys(texts) == [documented_key(text) for text in texts]


@pytest.mark.parametrize("pair", [("苏州", "宿州"), ("صور", "سور"), ("עכו", "אכו"), ("ตาก", "ฏาก")])
def test_names_that_only_sound_alike_stay_apart(pair):
    assert len({*keys([*pair, anyascii(pair[0])])}) == 3


def test_the_forms_of_one_arabic_letter_are_joined():
    assert keys(["أسوان", "كرمان"]) == keys(["اسوان", "کرمان"])


@given(names)
def test_strict_keys_ignore_only_form_and_spacing(texts):
    composed = [unicodedata.normalize("NFC", text).replace("\0", " ") for text in texts]
    assert keys(texts, strict=True) == [" ".join(text.split()) for text in composed]


@given(st.lists(st.text(TRICKY, max_size=8)), st.booleans())
def test_unicode_form_changes_nothing(texts, strict):
    decomposed = [unicodedata.normalize("NFD", text) for text in texts]
    assert keys(decomposed, strict=strict) == keys(texts, strict=strict)


def test_long_lists_keep_their_order():
    assert keys([f"Ő-{i}" for i in range(40_000)]) == [f"o {i}" for i in range(40_000)]


def test_rules_apply_only_when_asked_for():
    munich, saints = ["München", "Muenchen", "Munchen"], ["St. Veit", "Saint-Veit", "Sankt Veit"]
    assert (len(set(keys(munich))), len(set(keys(saints)))) == (2, 3)
    assert set(keys(munich, rules=("umlauts",))) == {"munchen"}
    assert set(keys(saints, rules=("saints",))) == {"st veit"}
    assert keys(["Saintes", "Toussaint"], rules=("saints",)) == ["saintes", "toussaint"]


@pytest.mark.parametrize("options", [{"rules": ("soundex",)}, {"rules": ("saints",), "strict": 1}])
def test_impossible_rules_are_refused(options):
    with pytest.raises(InputError, match="rule"):
        Spelling(**options)
