"""This tells what the user typed from what Codex sends to the model in the user's name."""

import re

from .codex_records import Part

WORDLESS = "[attachment]"

# A question can begin with a tag too, so only Codex's own are named.
_OPENING = re.compile(
    r"\s*+(?:(?P<rules># AGENTS\.md instructions)"
    r"|<(?P<tag>(?:user|apps|plugins|skills)_instructions|(?:environment|goal|codex_internal)_context"
    r"|turn_aborted|user_shell_command|subagent_notification|user_action|skill|recommended_plugins"
    r"|hook_prompt|in-app-browser-context|heartbeat)[ >]"
    r"|Warning: (?:apply_patch was requested via|The maximum number of unified exec"
    r"|Your account was flagged))"
).match
_IMAGE_FRAME = re.compile(r"<image(?: name=.*)?>|</image>").fullmatch
_BLOCK = re.compile(r"\s*+<([\w-]++)[^>]*+>.*</\1>\s*", re.DOTALL).fullmatch
_EDITOR_REQUEST = "\n## My request for Codex:"
_APP_REQUEST = "\n## My request:"
_APP_CONTEXTS = ("# Context from my IDE", "# Files mentioned by the user", "# In app browser")


def typed(parts: list[Part]) -> str:
    """It is empty if Codex wrote the whole message."""
    texts = [part.text for part in parts if part.text and not _IMAGE_FRAME(part.text)]
    text = "\n".join(filter(None, map(_after_injections, texts)))
    if _EDITOR_REQUEST in text:
        return text.partition(_EDITOR_REQUEST)[2].strip() or WORDLESS
    if _APP_REQUEST in text and text.lstrip().startswith(_APP_CONTEXTS):
        return text.partition(_APP_REQUEST)[2].strip() or WORDLESS
    return text if texts else WORDLESS


def is_one_block(text: str) -> bool:
    """Each release injects new kinds of context, and they all have this form."""
    return bool(_BLOCK(text))


def _after_injections(text: str) -> str:
    start = 0
    while opening := _OPENING(text, start):
        tag = "INSTRUCTIONS" if opening["rules"] else opening["tag"]
        if not tag or (end := text.find(f"</{tag}>", opening.end())) < 0:
            return ""
        start = end + len(f"</{tag}>")
    return text[start:].lstrip() if start else text
