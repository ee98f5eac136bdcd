"""The notes of agents and files. Each lists the latest entries and counts the rest."""

from collections.abc import Sequence, Set
from itertools import islice

from aimemory_vault.base.database import AMONG, Changed, Db, column, get_meta, set_meta
from aimemory_vault.base.dates import spoken
from aimemory_vault.base.inert import counted, prose, shorten
from aimemory_vault.base.names import agent_path, file_path
from aimemory_vault.base.paths import names_for
from aimemory_vault.documents import tables as documents
from aimemory_vault.handoffs import tables as handoffs
from aimemory_vault.handoffs.inbox import Inbox
from aimemory_vault.log import tables as events
from aimemory_vault.log.agents import Agent
from aimemory_vault.log.format import Event
from aimemory_vault.memory.decisions import Decision
from aimemory_vault.memory.knowledge import KINDS, Known, all_known, by_name
from aimemory_vault.notes import links
from aimemory_vault.notes.handoff import waiting_table
from aimemory_vault.notes.lines import MOST_LINKS, timeline
from aimemory_vault.notes.markup import bullets, dotted, listing, section, table
from aimemory_vault.notes.note import Date, Note, Notes, Property, compose
from aimemory_vault.notes.session import agent_lines, lesson_lines, turn_lines
from aimemory_vault.notes.tables import keys_of, related
from aimemory_vault.pages.format import Page
from aimemory_vault.sessions import tables as sessions
from aimemory_vault.tasks import tables as tasks

_MOST = 25
# Those whose file name ends in an agent's id, as `plan.ann.md` does.
_DOCUMENTS_BY = """SELECT path FROM documents WHERE kind = 'document'
    AND substr(name, -length(?1) - 4) IN ('.' || ?1 || '.md', '-' || ?1 || '.md') ORDER BY path LIMIT ?2"""


def agent_note(db: Db, name: str) -> Note | None:
    captured = sessions.latest(db, _MOST, agent=name)
    agent = events.find_agent(db, name) or (Agent(name, 0, None, False) if captured else None)
    if not agent:
        return None
    profile, roster = events.profile_of(db, name), events.roster_of(db)
    summary = counted(agent.event_count, "event")
    summary += f", last seen {spoken(agent.last_seen)}" if agent.last_seen else ""
    properties = {
        "aliases": [name],
        "vendor": profile.vendor,
        "harness": profile.harness,
        "capabilities": profile.capabilities,
        "event_count": agent.event_count,
        "last_seen": Date(agent.last_seen or ""),
        "program": agent.routine or None,
    }
    known_from = "Seen in sessions" if captured else "Named in handoffs"
    labels = [label for label, wearers in roster.labels.items() if name in wearers]
    other_names = ", ".join(other for other in dict.fromkeys([*labels, roster.group(name)]) if other != name)
    about = {"also known as": other_names, **profile.fields, "notes": ""}
    inbox = list(islice(Inbox(db, roster, name).waiting(), _MOST + 1))
    more_waiting = f"More in {links.page('handoffs')}." if len(inbox) > _MOST else ""
    open_tasks = tasks.select(db, "end_seq IS NULL AND agent = ? ORDER BY seq DESC", name)
    task_lines = (f"{links.task(task)} · since {spoken(task.started_at)}" for task in open_tasks[:_MOST])
    blocks = [
        f"# {prose(name)}",
        f"{summary}." if agent.event_count else f"{known_from}, but has logged nothing under this id.",
        bullets(f"**{prose(key.capitalize())}:** {prose(text)}" for key, text in about.items() if text),
        section("Inbox", waiting_table(inbox[:_MOST]) or "Nothing is waiting.", more_waiting),
        listing("Open tasks", task_lines, links.more(len(open_tasks) - _MOST, "task", "earlier")),
        agent_lines(db, captured, sessions.count(db, name)),
        listing("Documents", map(links.source, column(db, _DOCUMENTS_BY, name, MOST_LINKS))),
        section("Latest events", timeline(events.latest_by(db, name, _MOST)[::-1], agent.event_count, name)),
    ]
    return compose(agent_path(name), "agent", summary, properties, *blocks, links.WAY_BACK)


def affected_agents(db: Db, changed: Changed) -> Set[str]:
    # An end that was replaced may be another agent's.
    found = changed.agents | related(
        db, f"SELECT DISTINCT agent FROM events WHERE id {AMONG}", changed.events
    )
    if changed.handoffs or changed.documents or "roster" in changed.settings:
        # Through aliases and labels, a handoff can be in anyone's inbox.
        parties = column(db, "SELECT sender FROM routes UNION SELECT recipient FROM routes")
        return found | keys_of(db, "agent") | set(filter(None, parties))
    if changed.agents and "any-capable" in handoffs.waiting_addresses(db):
        # A name that has logged nothing can do what the agents that it reaches have declared.
        silent = keys_of(db, "agent") - {agent.name for agent in events.all_agents(db)}
        return found | silent | set(events.roster_of(db).aliases)
    return found


def file_notes(db: Db, paths: Sequence[str]) -> Notes:
    known, has_sessions = get_meta(db, "known_of_files", {}), bool(sessions.latest(db, 1))
    for path in paths:
        lines = dict.fromkeys(line for name in names_for(path) for line in known.get(name, ()))
        ordered = sorted(lines, key=lambda line: KINDS.index(line.partition(":")[0].lower()))
        opening = listing("What is known", ordered[:_MOST], links.more(len(ordered) - _MOST, "page"))
        if note := _file_note(db, path, opening, has_sessions):
            yield path, note


def affected_files(db: Db, changed: Changed) -> Set[str]:
    found = changed.files | {Page(path).file() for path in changed.documents}
    if not any((changed.documents, changed.memories, changed.decisions, changed.handoffs, changed.settings)):
        return found
    # The lines are kept, so that only the files whose own lines differ are rendered again.
    old = get_meta(db, "known_of_files", {})
    new = {name: list(map(_known_line, items)) for name, items in by_name(all_known(db)).items()}
    if not set_meta(db, "known_of_files", new):
        return found
    names = {name for name in old.keys() | new.keys() if old.get(name) != new.get(name)}
    return found | {path for path in keys_of(db, "file") if not names.isdisjoint(names_for(path))}


def _file_note(db: Db, path: str, known: str, has_sessions: bool) -> Note | None:
    captured = turn_lines(db, sessions.turns_that_changed(db, path, _MOST + 1), _MOST) if has_sessions else ""
    tally, tried = tasks.files(db, "path = ?", path), lesson_lines(db, path) if has_sessions else ""
    if not (tally or captured or tried):
        return None
    summary, blocks = "Known from sessions only", [f"# {prose(path)}", known, tried]
    properties: dict[str, Property] = {"path": path, "change_count": 0}
    if tally:
        _, count, last_seen, names = tally[0]
        summary = counted(count, "change") + (f" by {', '.join(names[:5])}" if names else "")
        agents = list(map(links.agent, names))
        properties |= {"change_count": count, "agents": agents, "last_seen": Date(last_seen or "")}
        document = documents.at_project_path(db, path)
        blocks += [
            "## Edits" if known or tried else "",
            f"{prose(summary)}." + (f" Read it: {links.source(document)}" if document else ""),
            _edits(db, path),
            links.more(count - _MOST, "event", "earlier"),
        ]
    return compose(file_path(path), "file", summary, properties, *blocks, captured, links.WAY_BACK)


def _edits(db: Db, path: str) -> str:
    sql = "SELECT seq, action, comment FROM touches WHERE path = ? ORDER BY seq DESC LIMIT ?"
    touches = db.execute(sql, (path, _MOST)).fetchall()
    logged = events.by_seqs(db, (seq for seq, *_ in touches))
    their_tasks = tasks.by_ids(db, (event.task for event in logged.values() if event.task))
    task_links, rows = {task.id: links.task(task) for task in their_tasks}, []
    for seq, action, comment in touches:
        event, what = logged[seq], action + (f": {prose(comment)}" if comment else "")
        when = links.event(event, spoken(event.stamp))
        rows.append((when, links.agent(event.agent), what, task_links.get(event.task or "", "")))
    return table(("When", "Who", "What", "Task"), rows)


def _known_line(known: Known) -> str:
    record, words = known.record, shorten(known.text, 200)
    if isinstance(record, Page):
        return f"Page: {dotted(links.source(record.path, record.title), prose(record.summary))}"
    link = links.to_note(known.note, words, 200)
    if isinstance(record, Decision):
        return f"Decision: {links.event(record.record, words) if isinstance(record.record, Event) else link}"
    expiry = record.entry.expires and f"holds until {record.entry.expires}"
    return f"Fact: {dotted(link, expiry, '**contradicted**' if record.contradicts else None)}"
