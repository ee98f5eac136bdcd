"""A Markdown source, handoff or not: its title, header fields, action items and appended replies.

People follow no format, so a handoff that the toolkit writes for them ends with a heading to type under.
In any other, only a label sets their words apart from the sender's: a bare last paragraph could be either's.
A section is a reply only on evidence, since a sender may quote a response or draft one.
"""

import re
from collections.abc import Iterator
from dataclasses import field
from itertools import islice, takewhile

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.inert import shorten
from aimemory_vault.base.limits import ITEMS_PER_RECORD
from aimemory_vault.base.patterns import regex
from aimemory_vault.documents.fields import (
    ASKS_NOTHING,
    HEADER_LINES,
    fields_in,
    is_prose,
    key_of,
    read_kind,
    read_status,
)
from aimemory_vault.documents.markdown import Markdown, Section, read_markdown
from aimemory_vault.log.agents import USER, is_short_for, read_recipients

REPLY_HEADING = f"Reply from {USER}"

_PLACEHOLDER = regex(
    r"(?i)[\W_]*(?:tbd|tba|todo|pending|none yet|no (?:reply|response|answer) yet|待回复|待填写|대기 ?중?"
    r"|(?:awaiting|waiting for) (?:\S+ )?(?:reply|response|answer)|to be (?:filled|written|added)\b.*"
    r"|(?:please )?(?:write|type|put|add) your (?:reply|response|answer)\b.*"
    r"|your (?:reply|response|answer) here)[\W_]*"
)
_STATUS_HEADING = regex(
    r"(?i)[\W\d]*(?:current |handoff |当前|현재 )?(?:status|状态|상태)(?: ?[^\w\s] ?(.*))?"
)

_REPLY = regex(
    r"(?i)\W{0,9}(?:(?P<before>[\w.-]{1,64}?)(?:'s| ?的|의)?(?: |(?=回复)))?"
    r"(?:reply|response|回复|답변)(?P<after>(?:\W.*)?)"
)
_INSTRUCTION = regex(
    r"(?i)optional|format|expected|required|requested|template|draft|格式|要求|模板|草稿|형식|요청|초안"
)
_OF_A_DRAFT = regex(r"(?i)\b(?:draft|drafted|proposed|suggested) (?:of )?(?:\w+ )?(?:reply|response)")
_SENDERS_HEADING = regex(r"(?i)(?:summary|context|content|action items|review checklist|waiting on)$")
_PUNCTUATION = " -—–:：()（）[],，|·"

_LABEL = r"(?:(?:my|user|user's) )?(?:answer|reply)|resposta|respuesta|回复|回答|答复|답변|답"
_HEADING = regex(rf"(?i)(?:{_LABEL})[ :：]*")
_LABELLED_LINE = regex(rf"(?i)[-*_\s]*(?:(?P<answer>answer)|{_LABEL})[*_ ]*[:：][*_\s]*(?P<words>.*)")
_ASKS_FOR_ONE = regex(rf"(?i)\W*reply\W+(?:{_INSTRUCTION.pattern[4:]}|please|.*(?:\?| or |/))")
_BLANK = regex(r"(?i)[_.…\s]*|\W*(?:yes(?: or | ?/ ?)no|y/n|(?:please )?(?:type|write|your)\b.* here)\W*")


@dataclass
class Document:
    path: str
    title: str = ""
    summary: str = ""
    fields: dict[str, str] = field(default_factory=dict)
    actions: list[str] = field(default_factory=list)  # not yet ticked
    replies: list[str] = field(default_factory=list)  # who appended one; empty text if unnamed
    has_question: bool = False  # below its title
    broken_frontmatter: bool = False
    about: str = ""  # the values in its frontmatter, which find it but are never quoted

    @property
    def sender(self) -> str | None:
        return next(iter(read_recipients(self.fields.get("from", ""))), None)

    @property
    def recipients(self) -> list[str]:
        return read_recipients(self.fields.get("to", ""))


def read_document(path: str, text: str) -> Document:
    return document_from(path, read_markdown(text))


def document_from(path: str, markdown: Markdown) -> Document:
    frontmatter, title = markdown.frontmatter, markdown.title
    heading = title.heading if title else ""
    name = heading if title and title.level == 1 else frontmatter.first("name")
    lines = (line for section in markdown.sections for line in section.lines)
    document = Document(
        path,
        title=shorten(frontmatter.first("title") or name or heading, 120),
        summary=shorten(frontmatter.first("summary", "description"), 300) or _summary(markdown.sections),
        fields={key: text for label, text in frontmatter.header.items() if text and (key := key_of(label))},
        actions=_action_items(markdown),
        has_question=any(re.search(r"\?(?!\w)|？", line) for line in lines),
        broken_frontmatter=frontmatter.is_broken,
        about=" ".join(item for items in frontmatter.values.values() for item in items)[:4000],
    )
    _read_header_and_replies(document, markdown)
    _read_typed_reply(document, markdown.sections)
    unfinished = (words for words in map(_status_in, markdown.sections) if read_status(words) == "open")
    if not read_status(document.fields.get("status", "")) and (words := next(unfinished, None)):
        document.fields["status"] = words
    return document


def expects_typed_reply(kind: str, recipients: list[str]) -> bool:
    return USER in recipients and read_kind(kind) not in ASKS_NOTHING


def _summary(sections: list[Section]) -> str:
    named = [section for section in sections if re.match(r"(?i)summary|what happened", section.heading)]
    own = (part for part in sections if part.heading.lower() != "review checklist")
    telling = named[:1] or [part for part in own if not _heads_actions(part) or part.level == 1]
    prose = (line for section in telling for line in section.lines[:1000] if is_prose(line))
    return shorten(" ".join(islice(prose, 4)).replace("**", "").lstrip("-> "), 300)


def _status_in(section: Section) -> str:
    """Under `## Status`, in that heading, or below a rule.

    `Done` there may be about the sender's work, so it closes nothing.
    """
    if not section.level:
        return fields_in(section.lines).get("status", "")
    heading = _STATUS_HEADING.fullmatch(section.heading[:200])
    if not heading:
        return ""
    line = heading[1] or next(iter(section.lines), "")
    return fields_in([line]).get("status", line)


def _read_header_and_replies(document: Document, markdown: Markdown) -> None:
    header_is_read, title = False, markdown.title
    last_header_line = markdown.sections[0].line + HEADER_LINES
    sender, recipients = document.sender, document.recipients
    for index, section in enumerate(markdown.sections):
        opens_the_file = section is title and (section.level == 1 or not document.fields)
        named = None if opens_the_file else _replier(section.heading, sender, recipients)
        header_is_read = header_is_read or (section.level > 1 and "from" in document.fields)
        if named is None and not header_is_read and section.line <= last_header_line:
            fields = fields_in(section.lines)
            if not fields and (opens_the_file or index == 0):  # a header that was pasted with its indent
                fields = fields_in([line.strip() for line in section.indented])
            # Under a later heading, a `Status:` or `Date:` line is about that section.
            if opens_the_file or section.level < 2 or fields.keys() & {"from", "to"}:
                document.fields = fields | document.fields
                sender, recipients = document.sender, document.recipients
                header_is_read = bool(fields.keys() & {"from", "to", "re"})
        elif signed := _signer(section):
            if _may_reply(signed, sender, recipients) and "draft" not in section.heading.lower():
                document.replies.append(signed)
        elif named is not None and _has_prose([section, *islice(markdown.subsections(index), 8)]):
            is_evident = named or _looks_appended(document, markdown.sections, index)
            document.replies += [named] if is_evident else []


def _looks_appended(document: Document, sections: list[Section], index: int) -> bool:
    """For a reply that nobody signed: it ends the file, and the sender speaks of no draft.

    `Response` as often heads a program's output, so it needs a rule above it, a date or an address too.
    """
    section, above = sections[index], sections[index - 1]
    later = (other for other in islice(sections, index + 1, index + 200) if 0 < other.level <= section.level)
    if not all(_REPLY.fullmatch(other.heading) for other in later):
        return False
    if _OF_A_DRAFT.search(" ".join([document.title, document.summary, *above.lines[-3:]])):
        return False
    is_set_off = not above.level and not above.lines
    return is_set_off or not re.match(r"(?i)\W*response(?! to |.*\d{4}-\d\d-\d\d)", section.heading)


def _signer(section: Section) -> str | None:
    """Who a bold `From` line names. One in a block quote is part of someone else's message."""
    lines = [line for line in section.lines[:HEADER_LINES] if "**from" in line.lower()]
    fields = fields_in([line for line in lines if line not in section.quoted])
    return next(iter(read_recipients(fields.get("from", ""))), None)


def _replier(heading: str, sender: str | None, recipients: list[str]) -> str | None:
    """Who a heading such as `Reply from bob` names, if anyone; None if it heads no reply."""
    match = _REPLY.fullmatch(heading)
    if not match or _INSTRUCTION.search(match["after"]):
        return None
    after = re.sub(r"\d{4}-\d\d-\d\d(?:[ T][\d:]+)?|#\d+|^ \d+$", "", match["after"]).strip(_PUNCTUATION)
    word, _, rest = after.lower().partition(" ")
    names = read_recipients(match["before"] or (rest if word in ("from", "by", "to") else after))
    if not names:
        return None if after else ""
    name = names[0]
    if word == "to" and not match["before"]:
        return "" if name == sender else None
    if not _may_reply(name, sender, recipients):
        return None
    is_recipient = any(is_short_for(name, other) or is_short_for(other, name) for other in recipients)
    if is_recipient or word == "from" or re.search(r"(?i)[a-z]-\d", heading):
        return name
    is_set_off = match["after"].lstrip().startswith(tuple(_PUNCTUATION))  # as in `Reply: all done`
    return "" if is_set_off and not match["before"] else None


def _may_reply(name: str, sender: str | None, recipients: list[str]) -> bool:
    return name != sender or name in recipients


def _has_prose(sections: list[Section]) -> bool:
    lines = (line for section in sections for line in section.lines)
    return any(is_prose(line) and not _PLACEHOLDER.fullmatch(line[:200]) for line in lines)


def _read_typed_reply(document: Document, sections: list[Section]) -> None:
    if document.recipients == [USER]:
        document.replies = [name or USER for name in document.replies]
    if USER in document.replies or document.sender == USER:
        return
    is_asked = expects_typed_reply(document.fields.get("type", ""), document.recipients)
    if is_asked and (_is_filled_in(sections) or _has_labelled_reply(sections)):
        document.replies.append(USER)


def _is_filled_in(sections: list[Section]) -> bool:
    """Whether anything at all stands below the toolkit's heading, be it `(b)`, code or a heading."""
    place = next((n for n, section in enumerate(sections) if section.heading == REPLY_HEADING), len(sections))
    below = takewhile(lambda section: not _SENDERS_HEADING.match(section.heading), sections[place:])
    return any(part.lines or part.has_code or part.heading not in ("", REPLY_HEADING) for part in below)


def _has_labelled_reply(sections: list[Section]) -> bool:
    """Any text after `Answer:`, or under a last heading such as `## Answer`, but a blank to fill in."""
    answers = sections[-1].lines[:1] if _HEADING.fullmatch(sections[-1].heading) else []
    for section in sections:
        for number, line in enumerate(section.lines):
            match = _LABELLED_LINE.fullmatch(line)
            if match and (match["answer"] or (section is sections[-1] and not _ASKS_FOR_ONE.match(line))):
                words = match["words"] or "".join(section.lines[number + 1 : number + 2])
                answers.append(words or "code" * section.has_code)
    return any(not _BLANK.fullmatch(words.strip()[:200]) for words in answers)


def _action_items(markdown: Markdown) -> list[str]:
    """The unticked items under `Action items`; with no such heading, every empty checkbox."""
    named = _action_sections(markdown)
    texts = (text for section in named or markdown.sections for text in _unticked(section, bool(named)))
    meant = (text for text in texts if text.lower().strip(" ().") not in ("", "none"))
    return [shorten(text, 300) for text in islice(meant, ITEMS_PER_RECORD)]


def _heads_actions(section: Section) -> bool:
    return bool(re.match(r"(?i)\W*+(?:\d+\W*+)?action", section.heading))


def _action_sections(markdown: Markdown) -> list[Section]:
    found, title = dict[int, Section](), markdown.title
    for index, section in enumerate(markdown.sections):
        if _heads_actions(section):
            found[section.line] = section
            if section.level > 1 or section is not title:  # not all of `# Action plan` is an action
                found.update((below.line, below) for below in markdown.subsections(index))
    return list(found.values())


def _unticked(section: Section, counts_bullets: bool) -> Iterator[str]:
    """A bullet with no checkbox is done if the item that it stands under is."""
    done: list[bool] = []  # for the item and those above it
    for item in section.items:
        del done[item.depth :]
        done.append(item.box != " " if item.box else any(done[-1:]))
        if not done[-1] and (item.box or counts_bullets):
            yield item.text
