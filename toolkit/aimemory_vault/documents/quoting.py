"""Untrusted text as a block of Markdown that Obsidian's plugins show but never act on.

A code fence alone is not enough: Templater runs `<%` tags and Dataview reads `key:: value` inside one.
"""

import re

from aimemory_vault.base.inert import Z, printable
from aimemory_vault.documents.fields import HEADER_FIELDS

# Those of generated notes. `std::vector` stays findable; `status::done` would change the note's own property.
_PROPERTIES = """actions agent agents alias aliases branch capabilities category change_count commits cssclass
    cssclasses date decisions document ended_at event_count evidence expires file files handoffs harness
    id kind last_seen path pending priority rank recipients reply_by scope sender sent_at sequence
    session stack stale standing state started_at status summary superseded_by tag tags task time title topic
    type uncertain_files vendor waiting worktree tried tried_files
    job_agent job_branch job_since job_state waits_on"""
PROPERTY_NAMES = {*_PROPERTIES.split(), *(field.name for field in HEADER_FIELDS if field.is_property)}


def fenced(text: str) -> str:
    """Any text as a Markdown block."""
    text = printable(text).replace("<%", f"<{Z}%")
    text = re.sub(":(?=:)", _break_field, text) if "::" in text else text
    if text.lstrip().startswith(("=", "$=")):
        text = Z + text
    longest = max(map(len, re.findall("```+", text))) if "```" in text else 2
    fence = "`" * (longest + 1)
    return f"{fence}text\n{text}\n{fence}"


def _break_field(colon: re.Match[str]) -> str:
    text, at = colon.string, colon.start()
    key = re.search(r"[A-Za-z0-9_]+$", text[max(0, at - 40) : at])
    is_code = key and key[0].lower().strip("_") not in PROPERTY_NAMES and text[at + 2 : at + 3].isalpha()
    return ":" if is_code else f":{Z}"
