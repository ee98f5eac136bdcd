"""Sending a handoff, a reply or an amendment: the file, then the events."""

import datetime
import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.database import Db
from aimemory_vault.base.dates import ago, read_day
from aimemory_vault.base.inert import defused, shorten
from aimemory_vault.base.limits import DOCUMENT_BYTES
from aimemory_vault.base.names import short_hash, slug
from aimemory_vault.base.problems import Failure, Problem, WrongUsage, did_you_mean, pick, warn
from aimemory_vault.base.saving import create_file
from aimemory_vault.base.vault import Vault
from aimemory_vault.documents import fields
from aimemory_vault.handoffs import tables as handoffs
from aimemory_vault.handoffs.format import HandoffDraft, compose_handoff, handoff_event
from aimemory_vault.handoffs.inbox import claims_in_inbox
from aimemory_vault.handoffs.jobs import checked_after
from aimemory_vault.handoffs.model import Handoff, can
from aimemory_vault.handoffs.reading import handoff_meant, latest_version
from aimemory_vault.handoffs.references import written_reference
from aimemory_vault.handoffs.responses import addresses_of, response_lines
from aimemory_vault.handoffs.settling import branch_lines
from aimemory_vault.harnesses import NAMES
from aimemory_vault.log.agents import ANYONE, PANE, PANE_ADDRESS, USER, Roster
from aimemory_vault.log.appending import (
    date_for_a_file,
    even_without_the_log,
    log_event,
    logged_together,
    masked,
)
from aimemory_vault.log.format import checked_agent
from aimemory_vault.log.tables import all_agents, last_seen_here, profile_of, roster_of
from aimemory_vault.project import Project

_STEM_CHARS = 33  # leaves room for `-reply` within the protocol's 40
_TITLE_CHARS = 120  # a longer one is written whole below the header
_MOST_RECIPIENTS = 20
_ASKS = r"(?:[^.!?\n]|\.\w)+[?？]"  # in its first sentence
_GIVES_UP = (
    r"(?i)\W*(?:(?:I|we)(?:'m| am| was)? )?"
    r"(?:could ?n[o']t|can ?not|can't|unable|(?:failed|blocked)(?: to | by | on |[:.]))"
)
_AT_WORK = datetime.timedelta(hours=8)  # since an agent with no open window last logged
_WAIT_SECONDS = 100  # within the two minutes that a harness may give a shell command


@dataclass
class HandoffInput(fields.HandoffHeader):
    """What the writer gives; in a reply or an amendment, the rest comes from the first handoff."""

    body: str = ""
    to: Sequence[str] = ()
    actions: Sequence[str] = ()
    title: str | None = None


@dataclass
class Sent:
    file: str
    topic: str
    recipients: list[str]
    paste: str  # a line for the user to give the recipient
    text: str
    capable: list[str]  # for any-capable: the agents that fit
    wait: str | None  # the command that waits for its answer, if it asks for one


def send_handoff(project: Project, message: HandoffInput, topic: str | None = None) -> Sent:
    draft = _filled(project.vault, HandoffDraft(project.author, []), message)
    stem = _stem(masked(project.vault, topic)[0] if topic else draft.title, draft.title)
    if message.after:
        with project.reading() as db:
            draft.after = checked_after(db, message.after, stem)
    return _deliver(project, draft, _numbered(stem))


def reply_to_handoff(project: Project, name: str, message: HandoffInput) -> Sent:
    """The reply's `Re` settles the first handoff, so no receipt or close is logged."""
    agent = project.author
    with project.reading() as db:
        handoff, roster = handoff_meant(db, name), roster_of(db)
    _warn_replier(project, handoff, roster)
    is_worker = handoff.is_job and not handoff.is_outgoing_for(agent)
    is_follow_up = handoff.sender == agent and not is_worker
    to = handoff.recipients if is_follow_up else [handoff.sender] if handoff.sender else []
    if handoff.is_job and handoff.waiting and handoff.claim and (is_follow_up or agent == USER):
        to = [handoff.claim.agent] if handoff.claim.agent != agent else to
    title = "Re: " + (handoff.title or handoff.topic).removeprefix("Re: ")
    kind = _type_of_reply(handoff, message, is_follow_up)
    draft = HandoffDraft(agent, to, title, type=kind, re=written_reference(handoff.file), is_reply=True)
    draft.response_lines = response_lines(handoff, roster, agent, project.caller.harness)
    draft.response_lines += branch_lines(project.vault) if is_worker else []
    return _deliver(project, _filled(project.vault, draft, message), _numbered(f"{_stem_of(handoff)}-reply"))


def _type_of_reply(handoff: Handoff, reply: HandoffInput, is_follow_up: bool) -> str:
    """Few give a type, and the wrong one would call work done."""
    is_review = handoff.type == "REVIEW_REQUEST"
    if is_follow_up and handoff.review == "changes":
        return "REVIEW_REQUEST"
    if (is_review or handoff.is_job) and not is_follow_up and re.match(_ASKS, reply.body):
        return "QUESTION"
    if handoff.is_job and not is_follow_up and re.match(_GIVES_UP, reply.body):
        return "BLOCKER_RAISED"
    return "REVIEW_RESPONSE" if is_review else "ANSWER"


def amend_handoff(project: Project, name: str, message: HandoffInput) -> Sent:
    agent = project.author
    with project.reading() as db:
        old = latest_version(db, handoff_meant(db, name))
        if old.sender and not roster_of(db).reaches(old.sender, agent):
            problem = f"only its sender, {old.sender}, can amend {old.file}"
            raise Failure("not_the_sender", problem, "use `aimemory handoff reply`")
        after = checked_after(db, message.after, old.file) if message.after else None
    draft = HandoffDraft(agent, old.recipients, old.title or old.topic, **fields.values_of(old))
    draft.re, draft.type = written_reference(old.file), old.type if old.type in fields.HANDOFF_KINDS else None
    draft.is_for_all = old.is_for_all and not message.to and "all" not in old.recipients
    if not message.body.strip() and any(vars(message).values()):
        body, actions = f"What {old.file} says still holds.", message.actions or old.actions
        message = replace(message, body=body, actions=actions)
    draft = _filled(project.vault, draft, message)
    draft.after = after if message.after else draft.after
    return _deliver(project, draft, (f"{_stem_of(old)}_v{number}" for number in itertools.count(2)))


def _stem_of(handoff: Handoff) -> str:
    return _stem(fields.AMENDMENT_SUFFIX.sub("", handoff.topic), handoff.topic)


def _stem(words: str, identity: str) -> str:
    """Words with no Latin letters leave no slug, and a hash stands in for them."""
    return slug(words, _STEM_CHARS) or f"topic-{short_hash(identity, 6)}"


def _numbered(stem: str) -> Iterable[str]:
    return itertools.chain([stem], (f"{stem[:35].rstrip('-')}-{number}" for number in itertools.count(2)))


def _filled(vault: Vault, draft: HandoffDraft, message: HandoffInput) -> HandoffDraft:
    """With what the writer gave, else what the first handoff had, else the default."""

    def line(text: str) -> str:
        return shorten(masked(vault, text)[0], DOCUMENT_BYTES)

    body = masked(vault, message.body)[0]
    title = line(message.title or draft.title or body.partition("\n")[0].lstrip("# "))
    draft.title, draft.actions = shorten(title, _TITLE_CHARS), list(map(line, message.actions))
    draft.body = f"{title}\n\n{body}".rstrip() if message.title and title != draft.title else body
    names = [name.strip() for given in message.to for name in given.split(",") if name.strip()]
    addresses = (name.lower() if re.fullmatch(PANE_ADDRESS, name) else checked_agent(name) for name in names)
    draft.recipients = list(dict.fromkeys(addresses)) or draft.recipients
    if not draft.type and ("any-capable" in draft.recipients or message.after):
        draft.type = "TASK"
    for row in fields.HEADER_FIELDS:
        if text := getattr(message, row.name) or getattr(draft, row.name) or row.default:
            value = pick(text, row.choices, row.name) if row.choices else fields.as_one_field(line(text))
            setattr(draft, row.name, value)
    if draft.verdict and not message.type:
        draft.type = "REVIEW_RESPONSE"
    if message.verdict and draft.type != "REVIEW_RESPONSE":
        problem = f"a verdict belongs to a REVIEW_RESPONSE, not {draft.type}"
        raise WrongUsage("usage", problem, "leave out the type")
    if message.reply_by:
        words = message.reply_by.strip().lower()
        is_words = words in ("when convenient", "no reply needed")
        draft.reply_by = words if is_words else read_day(message.reply_by, ahead=True)
    elif fields.asks_nothing(draft):
        draft.reply_by = "no reply needed"
    if not 1 <= len(draft.recipients) <= _MOST_RECIPIENTS:
        problem = f"a handoff needs from 1 to {_MOST_RECIPIENTS} recipients"
        raise WrongUsage("no_recipient", problem, "pass --to ID, all or any-capable")
    if not draft.title or (draft.re and not body and draft.verdict != "approve"):
        hint = "give its text as an argument or on standard input"
        raise WrongUsage("empty", "the handoff says nothing", hint)
    return draft


def _deliver(project: Project, draft: HandoffDraft, topics: Iterable[str]) -> Sent:
    root = project.vault.root
    if draft.type == "REVIEW_REQUEST":
        project.caller.describe_change(project, draft)
    with project.reading() as db:
        known = {name.key for name in handoffs.names(db)}
        vendor, capable = profile_of(db, draft.sender).vendor, _warn_of_recipients(db, draft)
        if any(window.agent == draft.sender for window in project.caller.other_windows()):
            # Only under its own name can a twin answer it.
            own = (draft.sender if to == project.caller.harness else to for to in draft.recipients)
            draft.recipients = list(dict.fromkeys(own))
        if "all" in draft.recipients and (at_work := _at_work(db, project, draft.sender)):
            names = dict.fromkeys(name for name in (*draft.recipients, *at_work) if name != "all")
            draft.recipients, draft.is_for_all = list(names)[:_MOST_RECIPIENTS], True
    now = date_for_a_file(project.vault, datetime.datetime.now())
    text = compose_handoff(replace(draft, vendor=vendor, date=now))
    for topic in topics:
        file = f"handoff_{topic}.{draft.sender}.md"
        # A name that only the log knows is taken too: its old events would settle the new handoff.
        is_free = not {topic, f"{topic}.{draft.sender}"} & known
        if is_free and (project.dry_run or create_file(root / file, defused(text).encode())):
            break
    if not project.dry_run:
        project.keep(file)
        project.caller.note_sent(file)
        with even_without_the_log(), logged_together(project):
            if not draft.is_reply:  # the protocol asks it of a sender; a reply makes do with one event
                log_event(project, "FILES_CREATED", str(root / file))
            log_event(project, "HANDOFF", handoff_event(draft, file))
        project.needs_sync = project.needs_reminder = True
    # With several checkouts, the recipient may stand in one that lacks the file.
    where = root / file if len(project.checkouts) > 1 else f"{root.name}/{file}"
    paste = f"Read {where}, a handoff from {draft.sender}, and act on it."
    if draft.type == "TASK" and "any-capable" in draft.recipients:
        paste = "Take a job with `aimemory wait --next --timeout 0`, and do it."
    wait = f"aimemory wait --for {file} --timeout {_WAIT_SECONDS}"
    asks = draft.type not in fields.ASKS_NOTHING
    return Sent(file, topic, draft.recipients, paste, text, capable, wait if asks else None)


def _at_work(db: Db, project: Project, sender: str) -> list[str]:
    """For whom `all` stands: the agents in the other open windows, and those that have logged lately."""
    since, roster = ago(_AT_WORK), roster_of(db)
    lately = [a.name for a in all_agents(db) if not a.routine and a.name not in (sender, USER)]
    names = [window.agent for window in project.caller.other_windows()]
    names += [name for name in lately if last_seen_here(db, name) >= since]
    # A window whose model is not known yet goes by its alias, and shares the inbox of any agent under that.
    covered = {roster.group(name) for name in names if name not in roster.aliases}
    return sorted({name for name in names if name not in roster.aliases or name not in covered})


def _warn_of_recipients(db: Db, draft: HandoffDraft) -> list[str]:
    """Warn of recipients that may never act on it; returns the agents that fit an any-capable handoff."""
    roster = roster_of(db)
    declared = {a.name: profile_of(db, a.name).capabilities for a in all_agents(db) if not a.routine}
    for address in draft.recipients:
        meant = [name for name in declared if roster.acts_for(name, address)]
        is_yet_to_come = not meant and (address in roster.aliases or address in NAMES)  # it is no misspelling
        if is_yet_to_come or address in (*ANYONE, USER) or address.startswith(PANE):
            continue
        if not meant:
            hint = did_you_mean(address, declared) or "check the id, and tell that agent to read it"
            warn(Problem("unknown_recipient", f"{address} has never logged anything here", hint))
        elif not any(can(declared[name], draft.needs) for name in meant):
            message = f"{address} has not declared {draft.needs}"
            warn(Problem("lacks_capability", message, "consider --to any-capable"))
    if "any-capable" not in draft.recipients:
        return []
    others = [name for name in declared if name not in (draft.sender, USER)]
    capable = [name for name in others if can(declared[name], draft.needs)]
    needs_nothing = can((), draft.needs)
    if not capable and not (needs_nothing and draft.type == "TASK"):  # a job may come before its workers
        lack = "has logged anything here" if needs_nothing else f"has declared {draft.needs}"
        warn(Problem("nobody_capable", f"no other agent {lack}", "it waits until one does"))
    return capable


def _warn_replier(project: Project, handoff: Handoff, roster: Roster) -> None:
    """A reply needs no receipt, so it too must tell of another who has the handoff in hand."""
    agent, harness, session = project.author, project.caller.harness, project.caller.session
    if handoff.is_outgoing_for(agent):
        return  # a follow-up
    if handoff.waiting and agent != USER and not addresses_of(handoff, roster, agent, harness):
        message = f"{handoff.file} still waits for {', '.join(handoff.pending)}, since it is not for {agent}"
        warn(Problem("not_a_recipient", message, "if they are one agent, set AGENT_ALIASES in INDEX.md"))
        return
    if handoff.status == "superseded":
        warn(Problem("not_waiting", f"{handoff.file} is superseded", f"{handoff.reason} Answer that too"))
    claims = [claim for claim in claims_in_inbox(handoff, roster, agent) if not claim.is_released]
    own = [c for c in claims if c.agent in (agent, harness) and (not session or c.session in (None, session))]
    if handoff.waiting and claims and not own and not (handoff.is_job and agent == USER):
        warn(Problem("already_taken", claims[0].as_taken(handoff), "this reply settles it for them too"))
    if handoff.waiting and handoff.verdict == "changes":
        hint = f"once they are made, run `aimemory handoff close {handoff.topic}`"
        warn(Problem("still_waiting", f"{handoff.file} asks for changes, so it still waits", hint))
