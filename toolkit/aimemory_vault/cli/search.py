"""`aimemory search` and `aimemory context`."""

from typing import Annotated

from typer import Argument, Option

from aimemory_vault.base.inert import shorten
from aimemory_vault.base.vault import find_vault
from aimemory_vault.cli import frame
from aimemory_vault.cli.frame import Heading, Reply, VaultOption, command, new_app, open_project
from aimemory_vault.command import carry_out
from aimemory_vault.log.listing import Filters
from aimemory_vault.project import Project
from aimemory_vault.search.context import DEFAULT_BUDGET, build_context
from aimemory_vault.search.hits import KINDS, Hit, search_vault

app = new_app()

Query = Annotated[
    list[str], Argument(metavar="QUERY", help='Words or a question. A "quoted phrase" must be there.')
]


@command(app, "search")
def search_(
    query: Query,
    by: frame.By = None,
    type_: frame.Type = None,
    kind: Annotated[str | None, Option("--kind", metavar="KIND", help=f"{', '.join(KINDS)}.")] = None,
    since: frame.Since = None,
    until: frame.Until = None,
    day: frame.Day = None,
    file: frame.File = None,
    limit: Annotated[int, Option("--limit", "-n", help="The best N.")] = 8,
    all_projects: Annotated[
        bool, Option("--all-projects", help="Search every project on this machine. Not for agents.")
    ] = False,
    vault: VaultOption = None,
) -> Reply:
    """Search events, handoffs, documents, digests and memory, the best match first.

    Example: aimemory search "why did we choose SQLite?" --since 30d
    """
    words, chosen = " ".join(query), Filters(by, type_, day or since, day or until, file)
    if all_projects:
        from aimemory_vault.setup.projects import search_projects

        hits = search_projects(words, chosen, kind, limit)
        lines = [line for hit in hits for line in _hit_lines(hit, hit.project)]
        return Reply({"query": words, "hits": hits}, lines or ["Nothing matches in any project."])
    project = open_project(find_vault(vault))
    found = carry_out(project, lambda: search_vault(project, words, chosen, kind, limit))
    lines = [line for hit in found.hits for line in _hit_lines(hit)] or ["Nothing matches."]
    lines += found.warnings(has_hits=bool(found.hits), width=200)
    if found.more:
        lines.append("There is more: raise --limit, or add a filter.")
    return Reply(found, lines)


@command(app, "context")
def context(
    project: Project,
    query: Query,
    budget: Annotated[
        int, Option("--budget", metavar="BYTES", help="The most that the text may take.")
    ] = DEFAULT_BUDGET,
) -> Reply:
    """Quote the records that bear on a question, cited and ready for an agent's prompt.

    Example: aimemory context "payment webhooks" --budget 2000
    """
    pack = build_context(project, " ".join(query), budget)
    return Reply(pack, [pack.text] if pack.text else [])


def _hit_lines(hit: Hit, project: str = "") -> list[str]:
    what = hit.type if hit.kind == "event" else f"{hit.kind}: {shorten(hit.title, 60)}".rstrip(": ")
    place = f"{project}  {hit.path or hit.source}:{hit.line}" if project else hit.cite(hit.source, hit.line)
    facts = (place, hit.date, hit.agent, what, *(f"[{flag}]" for flag in hit.flags + hit.how_found))
    texts = (hit.summary != hit.snippet and hit.summary, hit.snippet, hit.remark and f"({hit.remark})")
    return [Heading("  ".join(filter(None, facts))), *(f"  {text}" for text in texts if text)]
