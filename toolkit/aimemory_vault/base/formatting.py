"""Telling a formatter's work from a person's, and asking linters to pass over the toolkit's files."""

import hashlib
import re

NO_MARKDOWNLINT = "<!-- markdownlint-disable-file -->"
# The rule always finds fault, so that ESLint never reports the comment before it as unused.
NO_ESLINT = '/* eslint-disable */\n/* eslint max-lines: ["error", 5] */\n'

_NO_BIOME = "".join(f"// biome-ignore-all {part}: generated\n" for part in ("format", "lint", "assist"))
# White space, quotes, separators, brackets, escapes, and the marks of emphasis, lists, tables and fences.
_A_MATTER_OF_STYLE = b" \t\r\n\"',;()[]\\*_-:|>`~"

# Release 0.2.0 recorded hashes that no formatted file has. These are its files that Prettier rewrites.
_OF_RELEASE_0_2_0 = (
    "9c4247ab3e411353",  # Home.md, without the project's name
    "f31dc71836546a17",  # PROTOCOL.md
    "b52988d05967b5ac",  # the CSS snippet
    "5d4f445ab9c6800a",  # the templates' shared code
    "4f527aacf8135db2",  # the Obsidian plugin
    "2ca16c5d1f4444ef",  # the OpenCode plugin
)


def left_as_it_is(markdown: str) -> str:
    """A part of someone's file, between the comments that keep Prettier and markdownlint out of it."""
    opening = "<!-- markdownlint-capture --><!-- markdownlint-disable -->\n\n<!-- prettier-ignore-start -->"
    return f"{opening}\n{markdown}\n\n<!-- prettier-ignore-end -->\n\n<!-- markdownlint-restore -->"


def with_markers(content: str, is_script: bool) -> str:
    """A whole file of ours. Prettier has no comment for a whole script, so each statement gets one."""
    if is_script:
        statement = r"(?m)^(?=(?:import|export|const|let|async|function) )"
        return _NO_BIOME + NO_ESLINT + re.sub(statement, "// prettier-ignore\n", content)
    properties, rule, body = (
        content.partition("\n---\n\n") if content.startswith("---") else ("", "", content)
    )
    return f"{properties}{rule}{left_as_it_is(body.strip())}\n"


def unformatted(data: bytes) -> bytes:
    """What stays the same when Markdown, YAML, CSS or JavaScript is laid out in another style."""
    return data.translate(None, _A_MATTER_OF_STYLE)


def unformatted_hash(data: bytes) -> str:
    return hashlib.sha256(unformatted(data)).hexdigest()


def was_released(data: bytes) -> bool:
    return unformatted_hash(data).startswith(_OF_RELEASE_0_2_0)
