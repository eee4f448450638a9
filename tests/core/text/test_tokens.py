import pytest

from thoughtdag.core.text.tokens import MESSAGE_OVERHEAD, estimate, estimate_message


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("", 0),
        ("The quick brown fox.", 5),
        ("internationalisation", 2),
        ("HTTPSERVER", 3),
        ("2026", 4),
        ('{"a":[1]}', 5),
        ("if x:\n        pass", 5),
        ("我们每天晚上备份数据", 20),
        ("привет мир", 4),
        ("😀😀", 2),
    ],
)
def test_estimates(text, tokens):
    assert estimate(text) == tokens


def test_a_message_costs_its_delimiters_unless_it_is_empty():
    assert [estimate_message(""), estimate_message("word")] == [0, 1 + MESSAGE_OVERHEAD]
