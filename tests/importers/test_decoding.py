import sysconfig
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thoughtdag.core.base.errors import Problem
from thoughtdag.importers.decoding import decode
from thoughtdag.importers.materials.reader import read_bytes

LOG = "\x1b[1m\x1b[32mPASSED\x1b(B\x1b[m C:\\tides ~ 100%\n"
# Each of these is ASCII that means something else in some other encoding or format.
LOOKALIKES = [
    "\x1b[0m",
    "\x1b$B$3$s$K$A$O\x1b(B",
    "\x1b$)C\x0e0!3*4Y\x0f",
    "~{<:Ky2;S{#,NpJ)l6HK!#~}",
    "+/v8-Hi +ZeVnLIqe-",
    '<meta charset="shift_jis"> a\\b ~',
    "# coding: cp864\n100%",
    "@@\x05@@\x15",
    "GIF89a",
    "\x01\x02\x07\x08\x1f\x7f",
]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Małgorzata;Łódź"),
        ("cp1250", "imię;miasto\nMałgorzata;Łódź\n"),
        ("cp1250", "Příliš žluťoučký kůň úpěl ďábelské ódy."),
        ("iso8859-2", "Zażółć gęślą jaźń, powiedział Sławomir."),
        ("cp1254", "Şoför, İstanbul'da yağmurlu bir gün geçirdi."),
        ("cp1253", "Οι πλοηγοί καταγράφουν κάθε παλίρροια."),
        ("mac-roman", "Le café est déjà fermé, à côté de l'hôtel."),
        ("cp1252", "It’s “déjà vu” — the café costs 5 € a head."),
        ("cp1252", "café"),
        ("cp1252", "Größe"),
        ("cp1252", "informação"),
        ("cp1251", "Привет, мир"),
        ("cp1251", "Лоцманы ведут журнал каждого прилива и записывают глубину."),
        ("koi8-r", "Привет, мир"),
        ("cp932", "こんにちは"),
        ("cp932", "港の水先案内人は、C:\\潮~① の記録をつけています。"),
        ("euc-jp", "こんにちは"),
        ("gbk", "你好"),
        ("gbk", "用Python写"),
        ("gbk", "朱镕基说：好。"),
        ("big5", "港口的引航員記錄每一次潮汐，以及隨潮進港的船隻。"),
        ("cp949", "항구의 도선사들은 모든 조수를 기록하고 들어온 배의 이름을 적습니다."),
        ("utf-16-le", "“Quoted” text"),
        ("utf-16-be", "Привет, мир"),
        ("utf-32-le", "🙂 ok"),
    ],
)
def test_a_guessed_encoding_is_read_and_named(encoding, text):
    data = text.encode(encoding)
    read = read_bytes(data, "a.csv")
    [warning] = read.warnings
    named = warning.removeprefix("a.csv was read as ").partition(",")[0]
    assert read.text == data.decode(named) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_what_needs_no_guess_has_no_warning(encoding):
    assert decode("a “café”\r\nb\rc\n".encode(encoding), "f") == ("a “café”\nb\nc\n", ())


@pytest.mark.parametrize("text", [*LOOKALIKES, LOG, LOG + "✓", "a line of words\n" * 50 + LOG])
def test_a_log_with_control_characters_is_exact(text):
    read = read_bytes(text.encode(), "log")
    assert (read.text, read.warnings) == (text, ())


@pytest.mark.parametrize("line", [LOG, "plain words\n"])
def test_a_character_far_from_the_start_is_exact(line):
    text = line * 100_000 + "Łódź ✓"
    assert decode(text.encode(), "f") == (text, ())


@given(
    st.lists(
        st.sampled_from(LOOKALIKES) | st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff"))
    )
)
def test_any_utf8_is_exact(parts):
    text = "".join(parts)
    assert decode(text.encode(), "f") == (text, ())


@pytest.mark.parametrize(
    "text", ["abc\0", "abc\0def\0", "./a.py\0./café.py\0", LOG * 9 + "\0" * 200 + LOG * 999]
)
def test_zero_bytes_between_words_do_not_make_text_wide(text):
    assert decode(text.encode(), "f") == (text, ())


def test_real_source_files_are_exact():
    library = Path(sysconfig.get_path("stdlib"))
    # The modules of `encodings` and `email` are full of what looks like a declaration.
    files = [*Path(__file__).parents[1].rglob("*.py"), *library.glob("e[nm]*/*.py")]
    assert len(files) > 200
    for file in files:
        assert decode(file.read_bytes(), file) == (file.read_text("utf-8"), ())


def test_a_legacy_character_far_from_the_start_is_read():
    text = "plain words\n" * 50_000 + "Le café est déjà fermé."
    read = decode(text.encode("cp1252"), "f")
    assert "\ufffd" not in read.text and len(read.text) == len(text) and read.warnings


@pytest.mark.parametrize(
    ("label", "encoding", "text"),
    [
        ("Windows-1250", "cp1250", "Łódź"),
        ("iso-8859-1", "cp1252", "it’s"),
        ("latin1", "latin-1", "é"),
        ("gb2312", "gbk", "镕"),
        ("Shift_JIS", "cp932", "①\\~"),
        ("euc-kr", "cp949", "똠"),
        ("iso-2022-jp", "iso2022_jp", "潮"),
        ("iso-8859-1", "utf-8", "Łódź"),
        ("iso-8859-1", "utf-16", "Łódź"),
    ],
)
@pytest.mark.smoke
def test_a_declared_encoding_is_used_unless_the_text_is_unicode(label, encoding, text):
    assert decode(text.encode(encoding), "f", label) == (text, ())


def test_a_stray_byte_does_not_cost_a_declared_page():
    assert decode("潮汐".encode("gbk") + b"\xff ok", "f", "gbk").text == "潮汐\ufffd ok"


@pytest.mark.parametrize("label", ["utf-8", "us-ascii", "utf-16", "unicode_escape", "no such"])
def test_a_label_that_is_plainly_wrong_is_ignored(label):
    read = decode("Le café est fermé \\n".encode("latin-1"), "f", label)
    assert read.text == "Le café est fermé \\n" and read.warnings


@pytest.mark.parametrize("data", ["café ✓".encode()[:-1], b"\x89PNG\r\n\x1a\n\0\0", b"\xff\xfea"])
def test_data_that_is_cut_or_binary_is_refused(data):
    with pytest.raises(Problem, match="not readable text"):
        decode(data, "f")
