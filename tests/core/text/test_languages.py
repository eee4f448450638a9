"""Telling a question's language reads the lists of small words only when they can matter."""

import stop_words

from thoughtdag.core.text import languages
from thoughtdag.core.text.terms import STOP, of_question


def test_the_small_words_that_english_shares_are_all_known():
    others = set(stop_words.AVAILABLE_LANGUAGES) - {"english", "chinese", "japanese", "korean"}
    assert STOP & set().union(*map(languages.small_words, others)) <= languages.NOT_ONLY_ENGLISH


def test_a_short_english_question_reads_no_list_and_a_german_one_does():
    languages.small_words.cache_clear()
    assert of_question("Why does the pool run out of connections?")
    assert languages.small_words.cache_info().currsize == 0
    assert [term.word for term in of_question("Was ist in dem Speicher?")] == ["Speicher"]
