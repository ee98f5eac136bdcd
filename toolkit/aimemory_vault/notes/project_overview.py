"""Filling in PROJECT_OVERVIEW.md from the README, the pages and the decisions.

It is a tracked file, so that happens only on the default branch, and on request or to take back a decision.
"""

import os
from collections import Counter
from contextlib import suppress

from aimemory_vault.base.database import Db
from aimemory_vault.base.decoding import edited
from aimemory_vault.base.inert import prose, shorten
from aimemory_vault.base.repository import is_off_default_branch
from aimemory_vault.base.saving import replace_if_unchanged
from aimemory_vault.base.sources import excess_of
from aimemory_vault.base.vault import PROJECT_OVERVIEW, Vault, read_bounded
from aimemory_vault.notes.markup import bullets, dotted
from aimemory_vault.pages.overview import ABOUT, filled, open_sections
from aimemory_vault.pages.tables import all_pages, decision_records
from aimemory_vault.project import Project

_DECISIONS = "Key decisions locked in"
_MOST = 5  # of each list, so that it stays one screen long
_LANGUAGES = {
    **{"pyproject.toml": "Python", "requirements.txt": "Python", "package.json": "Node.js", "go.mod": "Go"},
    **{"tsconfig.json": "TypeScript", "Cargo.toml": "Rust", "pom.xml": "Java", "Gemfile": "Ruby"},
}


def fill_overview(project: Project, is_asked: bool) -> None:
    vault, path = project.vault, project.vault.root / PROJECT_OVERVIEW
    if project.dry_run or path.is_symlink() or is_off_default_branch(str(vault.root)):
        return
    with suppress(OSError):
        sections = open_sections(vault.read_text(PROJECT_OVERVIEW))
        listed = {line[2:] for line in sections.get(_DECISIONS, "").split("\n") if line.startswith("- ")}
        if not (sections if is_asked else listed):
            return
        with project.reading(own_files=is_asked) as db:
            if not is_asked and listed <= set(_decision_lines(db, 200)):
                return
        with project.reading(own_files=True) as db:
            bodies = _bodies(db, vault)
        old = read_bounded(path)
        new = old if excess_of(PROJECT_OVERVIEW, old) else edited(old, lambda text: filled(text, bodies))
        if new != old:
            replace_if_unchanged(path, old, new)


def _bodies(db: Db, vault: Vault) -> dict[str, str]:
    """Empty without a README or a page. What changes by the day is left to commands."""
    from aimemory_vault.news.background import own_overview  # a sync after a write seldom gets here

    pages = [page for page in all_pages(db).values() if page.is_described and not page.is_history]
    pages.sort(key=lambda page: (not any(w in page.path for w in ("overview", "architecture")), page.path))
    about, decided = own_overview(vault), _decision_lines(db, _MOST)
    if not (about or pages or decision_records(db)):
        return {}
    stack = Counter(name.casefold() for page in pages for name in page.stack).most_common(2 * _MOST)
    names = [name for file, name in _LANGUAGES.items() if os.path.isfile(vault.project / file)]
    names = list({name.casefold(): name for name in (*dict(stack), *names)}.values())
    described = bullets(prose(f"{p.file()}: {shorten(p.summary or p.title, 80)}") for p in pages[:_MOST])
    return {
        ABOUT: "\n\n".join(filter(None, [*map(prose, about), described])) or "No README says.",
        "Tech stack": prose(", ".join(names)) or "No page has a `stack`.",
        _DECISIONS: f"{bullets(decided)}\n\n`aimemory decisions --standing` lists all, as of today.".strip(),
        "Major work completed": "See `aimemory status --since 30d`.",
        "Active concerns": "See `aimemory status`.",
    }


def _decision_lines(db: Db, most: int) -> list[str]:
    from aimemory_vault.memory import decisions

    found = decisions.newest(db, most, standing_only=True)
    return [prose(dotted(d.stamp[:10], shorten(d.text, 100))) for d in found]
