async def test_the_findings_are_shown_and_the_server_is_asked_on_request(start, model, monkeypatch):
    monkeypatch.setattr("thoughtdag.services.doctor.models.ocr", lambda: [])
    monkeypatch.setenv("VISUAL", "[b]no-such-editor")
    async with start(size=(120, 60)) as user:
        asked = len(model.paths)
        await user.run("Doctor")
        assert "Broken: editor." in user.screen
        assert "'[b]no-such-editor'" in user.row("✗ editor")
        assert "1 in a sound store" in user.row("✓ canvases")
        assert len(model.paths) == asked
        await user.press("c")
        assert "8,000 tokens" in user.row("✓ server")
        assert model.requests == []
        await user.press("escape")
        assert user.app.page.dialog is None
