"""The topics of documents and archives: phrases from their titles, headings, tasks and decisions.

A phrase scores by where it stands, and by how much the source's own text speaks of it. So "Expert
layout" beats "Recommended continuation" in any language.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from aimemory_vault.base.inert import shorten
from aimemory_vault.base.patterns import regex
from aimemory_vault.documents.markdown import Section
from aimemory_vault.documents.phrases import clauses_in, is_one_word, may_be_a_clause, mentions_in, phrases_in
from aimemory_vault.log.bodies import stated_in, task_title
from aimemory_vault.log.format import Event

# Weights. A task is an archive's title.
_TITLE, _DECISION, _HEADING, _ASIDE = 3.0, 1.5, 1.0, 0.5
_MOST_LINES = 60  # of one source
_MOST_CANDIDATES = 20
_MOST_TOPICS = 7
_SAMPLE_CHARACTERS = 20_000
_LEAST_SCORE = 1.0
_IN_BRACKETS = regex(r"[(（]([^()（）]*)[)）]")
_HANDOFF_TOPIC = regex(r"handoff_(?!topic-)([^\W_][\w-]*?)(?:-reply|-done|_v\d+)*(?![\w-])")
_END_OF_CHOICE = regex(r"[,;.](?:\s|$)|[，；。(（—]| because | porque ")  # its reasons follow

Scores = dict[str, float]


def document_topics(title: str, sections: Sequence[Section]) -> Scores:
    text = "\n".join(line for section in sections for line in section.lines)[:_SAMPLE_CHARACTERS]
    headings = [section.heading for section in sections if section.heading not in ("", title)]
    decisions = _decisions(text)
    lines = [(title, _TITLE), *((line, _DECISION) for line in decisions)]
    lines += [(line, _HEADING) for line in headings]
    return _scored(dict(lines[:_MOST_LINES]), text, set(decisions))


def event_topics(events: Sequence[Event]) -> Scores:
    """From tasks, decisions and handoffs; where there are none, from the events' first lines."""
    starts = _spread([event for event in events if "WORK_START" in event.type])
    notes = _spread([event for event in events if "NOTE" in event.type], 5 * _MOST_LINES)
    sends = _spread([event for event in events if event.type == "HANDOFF"])
    decisions = [line for event in notes for line in _decisions(event.body[:500])]
    handoffs = [topic for event in sends for topic in _HANDOFF_TOPIC.findall(event.body[:500])]
    lines = [*(task_title(event.body) for event in starts), *decisions, *handoffs]
    sample = _spread(events)
    text = "\n".join(event.body[: _SAMPLE_CHARACTERS // len(sample)] for event in sample)
    worded = _spread([event for event in sample if event.type in ("NOTE", "PROMPT", "WORK_END")], 10)
    first_lines = {shorten(event.body.partition("\n")[0], 120): _ASIDE for event in worded}
    return _scored(dict.fromkeys(lines, _TITLE), text, set(decisions)) or _scored(first_lines, text)


def stated_topics(lines: Iterable[str]) -> Scores:
    """Those that an author has listed, in that order."""
    listed = [clause.lower() for line in lines for clause in clauses_in(line) if clause != "None"]
    return {topic: _TITLE + 1 / place for place, topic in enumerate(listed[:_MOST_CANDIDATES], 1)}


def choose_topics(scores: Mapping[str, Mapping[str, float]], names: Collection[str]) -> dict[str, list[str]]:
    """Each source's best. Agents' `names` are no topics, and what most sources share comes last."""
    spread = Counter(phrase for phrases in scores.values() for phrase in phrases)
    common = {phrase for phrase, count in spread.items() if count > max(4, len(scores) / 2)}
    chosen = {}
    for source, phrases in scores.items():
        ranked = sorted(phrases.keys() - names, key=lambda phrase: (-phrases[phrase], phrase))
        telling = [phrase for phrase in ranked if phrase not in common] or ranked[:1]
        chosen[source] = _without_repeats(telling)[:_MOST_TOPICS]
    return chosen


def archive_summary(events: Sequence[Event]) -> str:
    """Its first tasks, or else its authors."""
    tasks = [shorten(task_title(event.body), 50) for event in events if "WORK_START" in event.types]
    agents = dict.fromkeys(event.agent for event in events if event.agent)
    return shorten("; ".join(tasks[:3]) or f"by {', '.join(agents) or 'unnamed authors'}", 80)


def _decisions(text: str) -> list[str]:
    return [_END_OF_CHOICE.split(decision)[0] for decision in stated_in(text)]


def _spread(events: Sequence[Event], most: int = _MOST_LINES) -> Sequence[Event]:
    """At most so many, from the whole period."""
    return events[:: len(events) // most + 1]


def _scored(weights: Mapping[str, float], text: str, sentences: Collection[str] = ()) -> Scores:
    """From weighted lines. `sentences` hold verbs, so a long phrase of theirs counts only if it recurs."""
    text = text.lower()
    scores: Scores = {}
    for line, line_weight in weights.items():
        asides = ", ".join(_IN_BRACKETS.findall(line[:300]))
        for part, weight in ((_IN_BRACKETS.sub(",", line[:300]), line_weight), (asides, _ASIDE)):
            for phrase in phrases_in(part) if part else ():
                if line in sentences and may_be_a_clause(phrase) and text.count(phrase.lower()) < 2:
                    continue
                # Rounded, so that a last bit of floating point cannot order them differently elsewhere.
                score = round(weight * _support(phrase, text), 4)
                scores[phrase.lower()] = max(scores.get(phrase.lower(), 0), score)
    best = sorted(scores, key=lambda phrase: (-scores[phrase], phrase))[:_MOST_CANDIDATES]
    return {phrase: scores[phrase] for phrase in best if scores[phrase] >= _LEAST_SCORE}


def _support(phrase: str, text: str) -> float:
    """How much the text speaks of a phrase. A lone word says less, and needs more mentions."""
    counts = [min(count, 20) for count in mentions_in(text, phrase.lower())] or [0]
    if is_one_word(phrase):
        return 0.65 * math.log(max(*counts, 1))
    return 0.5 + 0.6 * sum(map(math.log1p, counts)) / len(counts)


def _without_repeats(ranked: Iterable[str]) -> list[str]:
    """Of `oven` and `oven timer`, or `slot` and `slots`, only the better stays."""
    kept: list[str] = []
    for phrase in ranked:
        if not any(phrase in other or other in phrase for other in kept):
            kept.append(phrase)
    return kept
