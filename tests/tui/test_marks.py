from pathlib import Path

from tests.importers.materials.word_parts import document, line
from tests.tui.test_reader import bring_in


async def test_what_was_not_read_is_counted_when_a_file_comes_in(start):
    Path("a.docx").write_bytes(document(line("Kite", "<w:r><w:drawing><a:blip/></w:drawing></w:r>")))
    async with start("Depot", size=(160, 45)) as user:
        await bring_in(user, "a.docx")
        await user.until("1 part marked as not read: picture (1)")
        assert "Kite[Not read: picture]" in user.screen
