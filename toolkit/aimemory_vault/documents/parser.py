"""markdown-it, held to a bounded amount of work, and the sections and links in its tokens.

It is slow to load, so import this module late.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.common.utils import unescapeAll
from markdown_it.rules_block import StateBlock, paragraph
from markdown_it.rules_inline import StateInline, image, link
from markdown_it.token import Token
from markdown_it.utils import EnvType

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.limits import (
    HEADER_CHARS,
    MARKDOWN_CHARS,
    MARKDOWN_LINE_CHARS,
    MARKDOWN_LINES,
    MARKDOWN_STEPS,
)
from aimemory_vault.base.patterns import regex
from aimemory_vault.documents.fields import is_field
from aimemory_vault.documents.markdown import Frontmatter, Link, ListItem, Markdown, Section, file_target

INTERRUPTS = ["paragraph", "reference", "blockquote", "list"]
VERBATIM_HTML = regex(r"(?i)\s*<(?:pre|script|style|textarea)(?![\w-])")

_DEEPEST = 16  # markdown-it skips the rest of the file at 20; a list takes two levels, a quote one
_CHARS_PER_STEP = 50
_STEPS_PER_BLOCK = 4
_LINE_END_CHARS = 100

_CODE_SPAN = r"((?<!\\)`[^`\n]{1,300}`)"
_CODE_OR_COMMENT = regex(rf"(?s){_CODE_SPAN}|(?<!\\)<!--.*?(?:-->|(?P<unclosed>\Z))")
_COMMENT_OR_TAG = regex(r"(?s)<!--.*?(?:-->|\Z)|</?[A-Za-z][^<>]*>")

_CHECKBOX = regex(r"\[(.)\](?![(\[])\s*")
_WIKILINK = regex(r"!?\[\[([^\[\]|#\n]{0,300}+)[^\[\]\n]{0,300}\]\](?!\()")
_COMMENT = regex(r"(?s)<!--.*?(?:-->|\Z)")

_Rule = Callable[[StateInline, bool], bool]


class _OutOfSteps(Exception):
    pass


@dataclass
class Blocks:
    lines: list[str]  # those that the parser was given
    tokens: list[Token]
    env: dict[str, Any]  # markdown-it's notes, such as the definitions of reference links
    is_cut: bool


def parse_markdown(text: str, frontmatter: Frontmatter) -> Markdown:
    skipped = 0 if frontmatter.is_broken else frontmatter.last_line
    blocks = parse_blocks(_PARSER, text, skipped)
    links = _links_in(blocks, skipped)
    open_fence = "".join(t.markup for t in blocks.tokens[-1:] if t.type == "fence" and not is_closed(t))
    return Markdown(frontmatter, _sections_in(blocks, skipped), links, blocks.is_cut, open_fence)


def new_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark")
    parser.block.ruler.before("code", "guard", _guard, {"alt": INTERRUPTS})
    # Targets stay as they were written, since nothing is rendered.
    parser.normalizeLink = lambda url: url  # type: ignore[method-assign]
    return parser


def parse_blocks(parser: MarkdownIt, text: str, skipped_lines: int = 0) -> Blocks:
    """The block tokens of as much of the text as the limits allow."""
    lines = text.split("\n", MARKDOWN_LINES)
    is_cut = len(lines) > MARKDOWN_LINES and bool(lines.pop())
    lines = [line if len(line) <= MARKDOWN_LINE_CHARS else _without_middle(line) for line in lines]
    source = "\n" * skipped_lines + "\n".join(lines[skipped_lines:])
    blocks = Blocks(lines, [], {"steps": MARKDOWN_STEPS}, is_cut or len(source) > MARKDOWN_CHARS)
    try:
        parser.block.parse(source[:MARKDOWN_CHARS] + "\n", parser, blocks.env, blocks.tokens)
    except _OutOfSteps:
        blocks.is_cut = True
    return blocks


def _sections_in(blocks: Blocks, frontmatter_lines: int) -> list[Section]:
    """Only a heading or rule at the top level opens a section: one in a quote or a list is text."""
    sections = [Section(line=frontmatter_lines + 1, first_line=frontmatter_lines + 1)]
    within: list[str] = []  # the blocks that are open, such as `blockquote_open`
    for index, token in enumerate(blocks.tokens):
        section = sections[-1]
        start, end = span(token)
        is_quoted = "blockquote_open" in within
        if token.type == "hr" and not within:
            sections.append(Section(line=end, first_line=end + 1))
        elif token.type == "inline" and within == ["heading_open"]:
            sections.append(_section_at(blocks.tokens[index - 1], token.content, blocks.lines, section))
        elif token.type == "inline":
            _add_lines(section, _without_comments("\n".join(blocks.lines[start:end])), is_quoted)
            if not is_quoted and blocks.tokens[index - 2].type == "list_item_open":
                item, words = section.items[-1], " ".join(_without_comments(token.content).split())
                box = _CHECKBOX.match(words)
                item.box, item.text = (box[1], words[box.end() :]) if box else ("", words)
        elif token.type == "html_block" and not VERBATIM_HTML.match(token.content):
            _add_lines(section, _COMMENT_OR_TAG.sub("", token.content), is_quoted)
        elif token.type in ("code_block", "fence") and not within:
            section.has_code = True
            if token.type == "code_block":
                section.indented += [line[:HEADER_CHARS] for line in blocks.lines[start:end]]
        elif token.type == "list_item_open" and not is_quoted:
            section.items.append(ListItem(depth=within.count("list_item_open")))
        if token.nesting > 0:
            within.append(token.type)
        elif token.nesting < 0:
            within.pop()
    return sections


def _links_in(blocks: Blocks, frontmatter_lines: int) -> list[Link]:
    """The links to files. If a limit stops the search, the blocks count as cut."""
    found: list[Link] = []
    env = blocks.env | {"steps": MARKDOWN_STEPS, "links": found}
    try:
        for start, text in _texts(blocks, frontmatter_lines):
            # A long table is one paragraph to the parser, whose cost grows faster than a paragraph does.
            pieces = [text] if len(text) <= MARKDOWN_LINE_CHARS else text.split("\n")
            for line, piece in enumerate(pieces, start + 1):
                if "](" in piece or "[[" in piece or ("]" in piece and "references" in env):
                    env["line"] = line
                    _PARSER.inline.parse(piece, _PARSER, env, [])
    except _OutOfSteps:
        blocks.is_cut = True
    return found


def is_closed(fence: Token) -> bool:
    start, end = span(fence)
    return end - start == fence.content.count("\n") + 2


def span(token: Token) -> tuple[int, int]:
    """The index of a block's first line, and of the line after it."""
    start, end = token.map or (0, 0)
    return start, end


def spend(env: EnvType, steps: int) -> None:
    """Work is counted, not timed, so that every machine stops at the same place."""
    env["steps"] -= steps
    if env["steps"] < 0:
        raise _OutOfSteps


def _without_middle(line: str) -> str:
    """The end stays, as it may close a comment or a link."""
    return line[: MARKDOWN_LINE_CHARS - _LINE_END_CHARS] + line[-_LINE_END_CHARS:]


def _guard(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Runs before every other rule. Counts the work, and makes plain text of what they would misread."""
    start = state.bMarks[line] + state.tShift[line]
    spend(state.env, 1 + (state.eMarks[line] - start) // _CHARS_PER_STEP)
    if silent:
        return False
    spend(state.env, _STEPS_PER_BLOCK)
    if state.parentType == "blockquote" and state.src.startswith(">", start):
        spend(state.env, (end - line) // 10)  # each level of a quote goes over its lines again
    is_footnote = state.src.startswith("[^", start) and not state.is_code_block(line)
    return (is_footnote or state.level >= _DEEPEST) and paragraph(state, line, end, silent)


def _section_at(heading: Token, text: str, lines: list[str], above: Section) -> Section:
    """The section that a heading opens. If it is really text and a rule, the text goes to `above`."""
    start, end = span(heading)
    if not heading.markup.startswith("#") and _is_text_above_a_rule(heading, text, lines, above):
        _add_lines(above, _without_comments(text), is_quoted=False)
        return Section(line=end, first_line=end + 1)
    text = " ".join(_without_comments(text[:HEADER_CHARS]).split())
    # Code spans stand at the odd places, and nothing in them is an escape.
    parts = re.split(_CODE_SPAN, re.sub(r"^\*+|(?<![\\*])\*+$", "", text).strip())
    plain = "".join(part if place % 2 else unescapeAll(part) for place, part in enumerate(parts))
    return Section(line=start + 1, first_line=end + 1, level=int(heading.tag[1]), heading=plain)


def _is_text_above_a_rule(heading: Token, text: str, lines: list[str], above: Section) -> bool:
    """Agents put `---` straight below a header or a paragraph, and mean no heading by it."""
    start, end = span(heading)
    if any(is_field(line[:HEADER_CHARS]) for line in text.split("\n", 3)[:3]):
        return True
    if heading.markup == "=":
        return False
    touches_a_heading = above.level > 1 and above.first_line == start + 1
    is_short_rule = lines[end - 1].strip() == "---"
    return "\n" in text or text.endswith((".", "。", "!")) or (touches_a_heading and is_short_rule)


def _without_comments(text: str) -> str:
    return _CODE_OR_COMMENT.sub(lambda match: match[0] if match[1] or match["unclosed"] == "" else "", text)


def _add_lines(section: Section, text: str, is_quoted: bool) -> None:
    lines = [line[:HEADER_CHARS] for line in text.split("\n") if line.strip()]
    section.lines += lines
    if is_quoted:
        section.quoted.update(lines)


def _texts(blocks: Blocks, frontmatter_lines: int) -> Iterator[tuple[int, str]]:
    """Each run of text that can hold links, with the index of its first line."""
    yield from enumerate(blocks.lines[:frontmatter_lines])
    for token in blocks.tokens:
        if token.type == "inline":
            yield span(token)[0], token.content
        elif token.type == "html_block" and not VERBATIM_HTML.match(token.content):
            yield span(token)[0], _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), token.content)


def _note(state: StateInline, position: int, target: str, is_wikilink: bool) -> None:
    if target:
        line = state.env["line"] + state.src.count("\n", 0, position)
        state.env["links"].append(Link(line=line, target=target, is_wikilink=is_wikilink))


def _count_step(state: StateInline, silent: bool) -> bool:
    # At a bracket the parser may search the rest of the text for its partner.
    is_bracket = state.src[state.pos] in "[<"
    spend(state.env, 1 + (state.posMax - state.pos) // 500 if is_bracket else 1)
    return False


def _wikilink(state: StateInline, silent: bool) -> bool:
    match = _WIKILINK.match(state.src, state.pos, state.posMax)
    if not match:
        return False
    if not silent:
        _note(state, state.pos, match[1].strip(" \\"), is_wikilink=True)
    state.pos = match.end()
    return True


def _noting(rule: _Rule, attribute: str) -> _Rule:
    """The rule, but noting what it finds: the tokens of a link do not say on which line it stands."""

    def noting_rule(state: StateInline, silent: bool) -> bool:
        position, count = state.pos, len(state.tokens)
        is_found = rule(state, silent)
        if is_found and not silent:
            token = next(token for token in state.tokens[count:] if attribute in token.attrs)
            _note(state, position, file_target(str(token.attrs[attribute])), is_wikilink=False)
        return is_found

    return noting_rule


_PARSER = new_parser().disable(["emphasis", "entity", "newline"])  # none of them bears on a link
_PARSER.inline.ruler.before("text", "count_step", _count_step)
_PARSER.inline.ruler.before("link", "wikilink", _wikilink)
_PARSER.inline.ruler.at("link", _noting(link, "href"))
_PARSER.inline.ruler.at("image", _noting(image, "src"))
