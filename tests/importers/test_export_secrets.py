from hypothesis import given, settings
from hypothesis import strategies as st

from thoughtdag.core.text.masking import mask
from thoughtdag.importers.exports.secrets import Secrets

KEY = "sk-proj-" + "Zq7Lm2Xw9Rt4" * 3


def knowing(*texts):
    secrets = Secrets()
    for text in texts:
        secrets.learn(text)
    return secrets


def test_a_password_that_is_a_word_is_hidden_only_where_it_is_one():
    url = "postgres://app:postgres@db/shop"
    secrets = knowing(url)
    assert secrets.hide(url) == "postgres://app:[masked]@db/shop"
    assert secrets.hide("We run postgres.") == "We run postgres."


def test_a_mask_that_is_there_already_is_no_secret():
    assert knowing(f"password=[masked] and {KEY} and [masked]").found == {KEY}


def test_a_piece_of_a_key_is_hidden():
    assert knowing(KEY).hide(f"It ends in {KEY[-14:]}, commit 9f8e7d6c5b4a.") == (
        "It ends in [masked], commit 9f8e7d6c5b4a."
    )


@settings(max_examples=60)
@given(
    st.lists(
        st.sampled_from([KEY, "token=Qx81Lp02Zk", "plain words", "[masked]", "é"]), min_size=1, max_size=6
    ),
    st.data(),
)
def test_an_excerpt_keeps_no_part_of_a_secret(words, data):
    whole = " ".join(words)
    start = data.draw(st.integers(0, len(whole) - 1))
    excerpt = whole[start : data.draw(st.integers(start + 1, len(whole)))]
    secrets = knowing(whole, excerpt)
    assert secrets.hide(whole) == mask(whole)
    assert secrets.hide_excerpt(excerpt, whole) in mask(whole)
