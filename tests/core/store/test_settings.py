from concurrent.futures import ThreadPoolExecutor

import pytest

from thoughtdag.core.base.errors import Problem
from thoughtdag.core.base.files import write_text
from thoughtdag.core.store.settings import Settings, load_settings, save_setting


@pytest.fixture
def file(paths):
    paths.config.mkdir(parents=True)
    return paths.config / "config.toml"


def test_the_defaults_need_no_file_and_saving_makes_one(paths):
    assert load_settings(paths) == Settings()
    save_setting(paths, "stale_notice", False)
    assert (paths.config / "config.toml").read_text() == "version = 1\nstale_notice = false\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_people_type_and_save_it(file, paths, encoding):
    file.write_bytes('# café\r\nView = "Tree"\r\nstale_notice = "false"\r\n'.encode(encoding))
    assert load_settings(paths) == Settings(view="tree", stale_notice=False)


def test_a_file_that_is_not_unicode_is_named_and_kept(file, paths):
    file.write_bytes(data := '# café\nview = "tree"\n'.encode("cp1252"))
    for attempt in (lambda: load_settings(paths), lambda: save_setting(paths, "theme", "light")):
        with pytest.raises(Problem, match=f"{file.name} is not Unicode text"):
            attempt()
    assert file.read_bytes() == data


@pytest.mark.smoke
def test_saving_keeps_comments_and_tables(file, paths):
    file.write_text('# mine\nTheme = "dark"  # for now\n\n[keys]\nask = "A"  # habit\n')
    save_setting(paths, "theme", "light")
    save_setting(paths, "view", "tree")
    assert load_settings(paths) == Settings(theme="light", view="tree", keys={"ask": "A"})
    assert all(comment in file.read_text() for comment in ("# mine", "# for now", "# habit"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("theme = dark", "not valid TOML.*line 1"),
        ('them = "dark"', "unknown field `them`"),
        ('"a\\nb\\u001b" = 1', "unknown field `a b␛`"),
        ('view = "grid"', "grid"),
        ("[keys]\nask = 1", "keys"),
        ("version = 2\nnew = 1", "newer thoughtdag"),
        ('view = "tree"\nView = "lanes"', "sets `view` twice"),
        pytest.param("version = " + "9" * 5000, "not valid TOML", id="long"),
        pytest.param("a = " + "[" * 5000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_file_is_named_and_never_rewritten(file, paths, text, message):
    file.write_text(text)
    with pytest.raises(Problem, match=message) as refusal:
        save_setting(paths, "theme", "light")
    assert str(file) in str(refusal.value)
    assert str(refusal.value).isprintable()
    assert file.read_text() == text


def test_settings_that_are_saved_at_once_are_all_kept(paths):
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(lambda number: save_setting(paths, f"keys.key{number}", "x"), range(12)))
    assert len(load_settings(paths).keys) == 12


def test_a_setting_copied_from_a_web_page(paths):
    write_text(paths.config / "config.toml", 'theme\xa0=\xa0"my\xa0own"')
    save_setting(paths, "view", "tree")
    assert load_settings(paths).theme == "my\xa0own"
