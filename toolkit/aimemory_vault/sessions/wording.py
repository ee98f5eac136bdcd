"""Reading a turn's words: what its prompt asks for, and whether its answer waits for the user.

Both go by English wording. In another language an offer counts as a question, which is the safer mistake.
"""

import re

STOPPED_ON_A_QUESTION = "It stopped on a question."  # opens the summary of such a turn's task

_EXAMINED_CHARS = 8000
# What was pasted or attached: fenced code, an element on lines of its own, and a harness's placeholders.
_PASTED = (
    r"(?ms)^ {0,3}(```|~~~).*?(?:^ {0,3}\1[^\n]*|\Z)|^<([\w-]+)[^<>\n]*>$.*?^</\2>$"
    r"|\[(?:Image|Pasted text|Pasted Content|Request interrupted)\b[^\]\n]{0,200}\]"
)
_MARKUP = r"^(?:(?:#{1,6}|[-*+>]|\d{1,2}[.)]|\[[ x]\])\s+)+|^</?[\w-]+>$"
_WRAPPED = r"^<([\w-]+)>(.*)</\1>$|(?<![\w/])\*\*(\w[^*]*)\*\*"
_LABELS = (
    "(?:implementation )?plan|context|background|task|goal|objective|summary|overview|request|instructions"
)
_LEAD_IN = (
    rf"(?i)(?:{_LABELS}|hi|hello|hey|thanks|thank you"
    r"|(?:please )?(?:implement|execute|follow|do) (?:the following|this)(?: plan| tasks?)?"
    r"|here(?: is|'s) (?:the|my) (?:plan|task))\W*"
)
# Words that only let the work go on. Any number of the others may stand round one of the first.
_ASSENT = (
    "continue|resume|proceed|carry on|go on|go ahead|go for it|go|keep going|finish|pick up|retry|try again"
    "|do it|do that|do so|yes|yeah|yep|y|ok|okay|sure|lgtm|sounds good|looks good|approved|继续|계속|続けて"
)
_FILLER = (
    r"(?:the \w+ agent|\w+) (?:ran out of (?:quota|tokens|credits|context)|was interrupted|left off"
    r"|(?:hit|reached) (?:its|your|the|a) (?:usage |rate )?limit)|so|"
    "please|now|it|this|that|up|the|your|last|previous|work|task|session|plan|from|with|where|you|we|left|off"
    "|and|then|just|let's|great|good|thanks"
)

_LAST_CHARS = 4000
_MOST_AFTER = 450  # characters of options or reasons that may follow a question
_NO_PROSE = r"(?ms)^[ \t]*```.*?(?:^[ \t]*```|\Z)|^[ \t]*[#>|][^\n]*"
_QUOTED = r'`[^`\n]*`|"[^"\n]*"|“[^”\n]*”|https?://\S+'
_SENTENCE = r"(?:[^.!?？。\n]|[.!?](?![\s*)]|$))+[.!?？。]?"
_REQUEST = (
    r"(?:please )?(?:let me know|tell me) (?:which|what|how|whether)\b"
    r"|please (?:confirm|choose|pick|provide|clarify|specify|share|paste)\b"
)
_COURTESY = r"(?:is there )?anything else|(?:does|did) (?:this|that) (?:help|answer)|what(?:'s| is)? next"
_OFFER = (
    r"(?:(?:do )?(?:you )?want|would you like|need) (?:me|to)\b|(?:should|shall) (?:i|we)\b"
    r"|(?:would you like|want) (?:an?|any)\b|ready (?:to|for)\b"
)
_CHOICE = r", or\b|\bor (?:do|would|should|is|are)\b|^(?:should|shall) .* or\b"
# The work that was discussed is still to do.
_GO_AHEAD = (
    r"\b(?:implement|proceed|go ahead|apply|start|(?:fix|do|make|rename) (?:it|this|that|these|those|the))"
)
_AN_EXTRA = r"\b(?:also|too|as well|instead|any)\b"


def title_of(prompt: str) -> str:
    """One line of the user's own, pasted text only for want of other. Empty if it only says to go on."""
    text = prompt[:_EXAMINED_CHARS]
    own = _worded_lines(re.sub(r"(?m)^>.*", "", re.sub(_PASTED, "", text)))
    if own and all(map(_only_goes_on, own)):
        return ""
    lines = (*own, *_worded_lines(re.sub(r"(?m)^ {0,3}(?:```|~~~).*", "", text)))
    telling = (line for line in lines if not re.fullmatch(_LEAD_IN, line) and not _only_goes_on(line))
    title = next(telling, lines[0] if lines else text.partition("\n")[0])
    return re.sub(r"(?i)^(?:implementation )?plan: +", "", title)


def _worded_lines(text: str) -> list[str]:
    lines = (
        re.sub(_WRAPPED, r"\2\3", re.sub(_MARKUP, "", line.strip())) for line in text.split("\n", 40)[:40]
    )
    return [line for line in lines if re.search(r"[^\W_]", line)]


def _only_goes_on(line: str) -> bool:
    rest, assents = re.subn(rf"\b(?:{_ASSENT})\b", "", line[:200].lower())
    return bool(assents) and not re.search(r"\w", re.sub(rf"\b(?:{_FILLER})\b", "", rest))


def question_in(message: str) -> str:
    """The question on which it stops; empty if there is none, or it only offers more."""
    prose = re.sub(_NO_PROSE, "", message)[-_LAST_CHARS:].rstrip()
    # Of the same length, so that what is found here can be cut from the prose.
    plain = re.sub(_QUOTED, lambda quote: "x" * len(quote[0]), prose)
    for sentence in re.finditer(_SENTENCE, plain):
        is_near_the_end = len(plain) - sentence.end() <= _MOST_AFTER
        if is_near_the_end and _waits(sentence[0].strip(" *_-").lower(), plain[sentence.end() :]):
            return prose[sentence.start() : sentence.end()].replace("**", "").strip(" -")
    return ""


def _waits(sentence: str, rest: str) -> bool:
    if not sentence.endswith(("?", "？")):
        return bool(re.match(_REQUEST, sentence))
    is_answered = re.match(r"\W*(?:yes|no|because)\b", rest.lower())
    if is_answered or re.match(_COURTESY, sentence):
        return False
    if not re.match(_OFFER, sentence) or re.search(_CHOICE, sentence):
        return True
    if re.match("should|shall", sentence) and not re.search(rf"{_AN_EXTRA}|commit|push|\bpr\b", sentence):
        return True
    return bool(re.search(_GO_AHEAD, sentence)) and not re.search(_AN_EXTRA, sentence)
