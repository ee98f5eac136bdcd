"""Reading a shell command: whether it commits or runs tests, and in which checkouts it may work.

A session belongs to its repository, and may work in any checkout. Hooks ask this after every tool, so paths
are strings.
"""

import os
import re
from collections.abc import Sequence

from aimemory_vault.base.repository import all_checkouts, checkout_at

_EXAMINED_CHARS = 20_000
_START_CHARS = 4000
_WORD = r""""([^"\n]+)"|'([^'\n]+)'|([^\s"';&|<>()=]+)"""
_HEREDOC = r"""(?<!<)<<[-~]?[ \t]*\\?(?:"([^"\n]{1,80})"|'([^'\n]{1,80})'|([A-Za-z_][\w.-]{0,79}))"""
# Where a program's name may stand: after an operator, and past variables and launchers.
_PROGRAM = (
    r"""(?:^|[;&|(){\n]|-l?c ["'])[ \t]{0,20}"""
    r"(?:(?:\w{1,60}=\S{0,200}|then|do|if|!|command|time|env|sudo|timeout \S{1,9}|npx|bunx"
    r"|(?:uv|poetry|pdm|hatch|pipenv) run|(?:bundle|pnpm|npm) exec|\S{0,200}python[\d.]{0,5} -m) +){0,6}"
    r"(?:[^\s;&|]{0,200}[/\\])?"
)
_COMMIT = r"""git(?:\.exe)?(?: +(?:-[cC] +(?:"[^"]*"|'[^']*'|\S)++|--[\w=./-]++))* +commit(?![\w-])"""
_FAILED = r"(?m)\b[1-9]\d* (?:failed|failing|failures?|errors?)\b|^\W*(?:FAIL|not ok\b|fail [1-9])|\bFAILED\b"
_PASSED = r"(?m)\b[1-9]\d* (?:passed|passing)\b|\b0 failures\b|^\W*(?:OK|ok|PASS|fail 0)\b"
# A passing test's name and a linter's count may speak of failures too.
_NO_SUMMARY = r"(?m)^(?: *[✓✔√]|ok \d|Found \d+ error).*|^.*(?: PASSED\b.*| \.\.\. ok)$"
_NO_RUN = r"[^;|&\n]*(?: --(?:co|collect-only|version|help|list|no-run)(?![\w-])|(?:&\d[^;|&\n]*)?&$)"
_SETS_ASIDE, _PUTS_BACK = r"\bgit (?:stash|checkout|restore)\b", r"\b(?:git (?:stash|checkout|apply)|cp|mv)\b"
_TEST = (
    r"(?:py\.?test|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|bats|node --test"
    r"|(?:npm|pnpm|yarn|bun|deno|make|just|cargo|go|dotnet|swift|mix|mvnw?|gradlew?|rake|rails|bazel|playwright"
    r"|flutter|dart|zig)(?: +(?:run|build|clean|nextest|-\S{1,40})){0,4} +tests?(?::[\w:-]+)?|cargo nextest"
    r"|make check|(?:run[_-])?tests?\.sh)(?![\w./-])"
)


def without_heredocs(command: str) -> str:
    """A heredoc's body is mostly a file's content. One that never ends takes the rest with it."""
    if "<<" not in command and "@'" not in command and '@"' not in command:
        return command
    kept: list[str] = []
    endings: list[str] = []
    for line in command.splitlines():
        if not endings:
            kept.append(line)
            endings = ["".join(groups) for groups in re.findall(_HEREDOC, line[:_EXAMINED_CHARS])]
            if line.rstrip().endswith(("@'", '@"')):  # PowerShell's
                endings.append(line.rstrip()[-1] + "@")
        elif line.strip() == endings[0]:
            endings.pop(0)
        elif endings[0].endswith("@") and line.startswith(endings[0]):
            kept.append(line.removeprefix(endings.pop(0)))
    return "\n".join(kept)


def commits(command: str) -> bool:
    """Whether it runs `git commit`."""
    if "commit" not in command or "--dry-run" in command:
        return False
    return bool(re.search(_PROGRAM + _COMMIT, without_heredocs(command)[:_EXAMINED_CHARS]))


def runs_tests(command: str) -> bool:
    """Of the code as it is, and to their end."""
    clues = ("test", "tox", "nox", "jest", "mocha", "rspec", "phpunit", "bats", "make check")
    start = without_heredocs(command)[:_START_CHARS].strip()
    parts = re.split(_PROGRAM + _TEST, start) if any(clue in start for clue in clues) else [start]
    is_of_other_code = re.search(_SETS_ASIDE, parts[0]) and re.search(_PUTS_BACK, parts[-1])
    return bool(parts[1:]) and not is_of_other_code and not re.match(_NO_RUN, parts[-1])


def have_tests_failed(command: str, has_failed: bool | None, output: str) -> bool | None:
    """By their summary, if the exit code is unknown or a later program's, as in `pytest | tail`."""
    after = re.split(_PROGRAM + _TEST, without_heredocs(command)[:_START_CHARS].strip())[-1]
    after = re.sub(r"""'[^']*'|"[^"]*"|\\\n""", "", after)
    if has_failed is not None and not re.search(r"[|;\n]\s*\w", after):
        return has_failed
    if re.search(_FAILED, end := re.sub(_NO_SUMMARY, "", output[-_START_CHARS:])):
        return True
    return False if re.search(_PASSED, end) and not re.search(r"\| *head\b", after) else None


def projects_like(project: str) -> list[str]:
    """The project's folder in each checkout, its own first."""
    own = checkout_at(project)
    if not own:
        return [project]
    inside = os.path.relpath(project, own.top)
    others = (checkout.top for checkout in all_checkouts(own) if checkout != own)
    return [project, *(os.path.normpath(os.path.join(top, inside)) for top in others)]


def project_holding(path: str, projects: Sequence[str]) -> str:
    """The innermost, since a worktree may lie in another. For a path outside them all, the first."""
    if len(projects) > 1:
        path = os.path.join(os.path.realpath(path), "")
    return max((p for p in projects if path.startswith(os.path.join(p, ""))), key=len, default=projects[0])


def projects_named(command: str, folder: str, projects: Sequence[str]) -> list[str]:
    """Those that a command may work in: the first, where its shell stands, and any that it has a path to."""
    found = re.findall(_WORD, command[:_START_CHARS]) if projects[1:] else ()
    words = {"".join(groups) for groups in found}
    paths = (os.path.join(folder, os.path.expanduser(word)) for word in words)
    return list(dict.fromkeys([projects[0], *sorted(project_holding(path, projects) for path in paths)]))
