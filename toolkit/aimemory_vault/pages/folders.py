"""The folders of a project that look as if they hold pages, and having INDEX.md name them."""

import os
import re
from collections.abc import Collection, Iterator
from itertools import chain

from aimemory_vault.base.decoding import edited, newline_of
from aimemory_vault.base.git import ignored
from aimemory_vault.base.mirror import is_local
from aimemory_vault.base.problems import Failure, Problem
from aimemory_vault.base.saving import replace_if_unchanged
from aimemory_vault.base.sources import page_folder
from aimemory_vault.base.vault import INDEX, Vault
from aimemory_vault.pages.format import DECISION_FOLDERS

_PARENTS = ("", "doc/", "docs/", "architecture/", "doc/architecture/", "docs/architecture/")
_MEMORY_BANKS = ("memory-bank", "memory_bank", "cline_docs", ".kilocode/rules/memory-bank")
_USUAL = {
    **{parent + name: "decision records" for parent in _PARENTS for name in DECISION_FOLDERS},
    "EchoesVault/pages": "EchoesVault's pages",
    **dict.fromkeys(_MEMORY_BANKS, "a memory bank"),
}


def unread_folders(vault: Vault) -> dict[str, str]:
    """Each with what it holds. One that git ignores is private, and INDEX.md would list its pages."""
    project, found = vault.project, dict(_USUAL)
    for sign in chain(*map(project.glob, ("akbp.json", "*/akbp.json", ".akbp", "*/.akbp"))):
        found[(sign.parent / "wiki").relative_to(project).as_posix()] = "an AKBP wiki"
    named = [project / folder for folder in vault.settings().pages]
    unread = {
        folder: what
        for folder, what in found.items()
        if not any(map((project / folder).is_relative_to, named)) and _holds_pages(vault, folder)
    }
    hidden = () if is_local(vault.paths) else ignored(project, unread)
    return {folder: what for folder, what in unread.items() if folder not in hidden}


def folder_problems(vault: Vault) -> Iterator[Problem]:
    named = vault.settings().pages
    for folder in (folder for folder in named if not _holds_pages(vault, folder)):
        message = f"PAGES names {folder}, which is no folder of Markdown files in the project"
        yield Problem("no_pages", message, "give its path from the project's folder", INDEX)
    if unread := unread_folders(vault):
        hint = f"to have them read in place, write `{pages_line([*named, *unread])}`"
        yield Problem("unread_pages", f"the project has {described(unread)}", hint, INDEX)


def described(folders: dict[str, str]) -> str:
    return " and ".join(f"{what} in {folder}" for folder, what in folders.items())


def pages_line(folders: Collection[str]) -> str:
    return f"- PAGES: {'; '.join(folders)}"


def read_in_place(vault: Vault, folders: Collection[str]) -> None:
    line, path = pages_line([*vault.settings().pages, *folders]), vault.path(INDEX)

    def with_line(text: str) -> str:
        newline = newline_of(text)
        if old := re.search(r"(?i)(?<![^\r\n])[^\w\r\n]*PAGES[*`]*[^\S\r\n]*[:=：][^\r\n]*", text):
            return text[: old.start()] + line + text[old.end() :]
        if heading := re.search(r"(?im)^#{2,3}\s+Configuration\b[^\n]*\n(?:[ \t\r]*\n)*", text):
            return text[: heading.end()] + line + newline + text[heading.end() :]
        return newline.join([text, "## Configuration", line, ""])

    old = path.read_bytes()
    if not replace_if_unchanged(path, old, edited(old, with_line)):
        raise Failure("busy", f"{INDEX} is being saved", f"add the line `{line}` to it")


def _holds_pages(vault: Vault, folder: str) -> bool:
    place = vault.project / folder
    return os.path.isdir(place) and bool(page_folder(vault, folder)) and any(place.rglob("*.[mM][dD]"))
