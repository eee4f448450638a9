import pytest

from thoughtdag.core.base.errors import Problem
from thoughtdag.themes.palette import STYLES, load_palette, theme_files


def save(paths, name, data):
    (paths.config / "themes").mkdir(parents=True, exist_ok=True)
    (paths.config / "themes" / name).write_bytes(data)


def contrast(a, b):
    def luminance(colour):
        parts = (
            c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4
            for c in colour.get_truecolor().normalized
        )
        return sum(weight * part for weight, part in zip((0.2126, 0.7152, 0.0722), parts, strict=True))

    low, high = sorted((luminance(a), luminance(b)))
    return (high + 0.05) / (low + 0.05)


@pytest.mark.parametrize(
    ("name", "least", "least_dim"), [("dark", 4.5, 3), ("light", 4.5, 3), ("high-contrast", 7, 7)]
)
def test_our_themes_are_readable(paths, name, least, least_dim):
    palette = load_palette(paths, name)
    for style in ("text", "muted", "accent", "reference", "good", "warning", "error"):
        assert contrast(getattr(palette, style).color, palette.background) >= least, style
    assert contrast(palette.dim.color, palette.background) >= least_dim


def test_the_terminal_theme_uses_only_the_terminal_s_colours(paths):
    palette = load_palette(paths, "terminal")
    colours = [
        colour for name in STYLES for colour in (getattr(palette, name).color, getattr(palette, name).bgcolor)
    ]
    assert all(colour.is_system_defined for colour in colours if colour)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_user_s_theme_needs_only_what_differs(paths, encoding):
    save(paths, "Mine.TOML", 'Base = "Light"\r\n\r\n[Styles]\r\nAccent = "Bold #FF0000"\r\n'.encode(encoding))
    palette = load_palette(paths, "mine")
    assert (palette.accent.color.name, palette.accent.bold, palette.dark) == ("#ff0000", True, False)
    assert "mine" in theme_files(paths)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[styles", "not valid TOML"),
        ('[styles]\naccent = "blurple"', "blurple"),
        ('[styles]\nacent = "red"', "no style 'acent'"),
        ("styles = 3", "styles"),
        ('background = "#12"', "#12"),
        ('colour = "red"', "colour"),
        ('base = "neon"', "no base theme"),
        ('code = "neon"', "Pygments"),
        ("version = 2", "newer"),
    ],
)
def test_a_bad_theme_names_its_file_and_the_cause(paths, text, cause):
    save(paths, "bad.toml", text.encode())
    with pytest.raises(Problem, match=f"bad.toml.*{cause}"):
        load_palette(paths, "bad")


def test_an_unknown_theme_lists_those_that_there_are(paths):
    with pytest.raises(Problem, match="dark, high-contrast, light, terminal"):
        load_palette(paths, "neon")
