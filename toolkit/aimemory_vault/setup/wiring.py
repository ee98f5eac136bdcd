"""What connecting a harness does to each file of a project.

Harnesses read each other's files: Claude Code falls back on AGENTS.md, a file may import another, and
Copilot reads them all.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib import resources
from pathlib import Path, PurePosixPath

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.files import read_private
from aimemory_vault.base.paths import FOLDER_NAME
from aimemory_vault.base.vault import INDEX
from aimemory_vault.harnesses import all_harnesses
from aimemory_vault.harnesses.base import AGENTS_MD, IDLE, Harness
from aimemory_vault.harnesses.instructions import INSTRUCTIONS, SKILLS, WHERE_TO_GET, filled, vault_option
from aimemory_vault.setup import edits
from aimemory_vault.setup.edits import HASH_COMMENT, Block, Edit, OwnFile
from aimemory_vault.setup.json_edits import FewTools, JsonEntry, JsonVersion, WithoutOldStart
from aimemory_vault.setup.record import FILE, ConnectRecord, FilePlan

FileEdit = tuple[str, Edit]  # with the file's path in the project

# They read, log or hand off. None installs or starts anything, or changes what is recorded.
_ALLOWED_COMMANDS = (
    *("status", "events", "search", "context", "why", "decisions", "wait", "memory list"),
    *("start", "end", "log", "memory add", "handoff"),
)
_NAMING_TOOLS = ("package.json", ".pre-commit-config.yaml", "Makefile", "[Jj]ustfile", ".github/workflows/*")


@dataclass
class Wiring:
    root: Path
    folder: str  # the vault's name in it
    record: ConnectRecord

    def connecting(
        self, chosen: Sequence[Harness], others: Sequence[Harness], with_server: bool, with_rules: bool
    ) -> list[FilePlan]:
        everyone = [*chosen, *others]
        own = self._by_file(self._edits(chosen, with_server, with_rules))
        return [*self._instructions(everyone), *own, *self._ignore_files(everyone)]

    def disconnecting(
        self, chosen: Sequence[Harness], others: Sequence[Harness], has_handoffs: bool
    ) -> list[FilePlan]:
        """A file that another harness needs stays, but for INDEX.md, where each has an alias of its own.

        That stays too once there are handoffs, since one may have been settled through it.
        """
        index = self._real(f"{self.folder}/{INDEX}")
        needed = {self._real(name) for name, _ in self._edits(others)} - {index}
        if has_handoffs:
            needed.add(index)
            self.record.made.pop(INDEX, None)
        spare = [plan for plan in self._by_file(self._edits(chosen), is_undo=True) if plan.path not in needed]
        return [*self._instructions(others, chosen), *spare, *self._ignore_files(others)]

    def _instructions(self, staying: Sequence[Harness], leaving: Sequence[Harness] = ()) -> list[FilePlan]:
        """Where they belong depends on all that are connected, so one harness may move another's."""
        limited = [harness for harness in staying if harness.instruction_bytes]
        limits = {self._real(instructions_of(h, self.root)): h.instruction_bytes for h in limited}
        wanted = self._by_file(
            (name, Block(text, read_bytes=limits.get(self._real(name), 0)))
            for name, text in self._blocks(staying).items()
        )
        names = [name for h in (*staying, *leaving) for name in (h.instructions, h.overriding_instructions)]
        spare = [name for name in names if name and all(plan.path != self._real(name) for plan in wanted)]
        return [*wanted, *self._by_file(((name, Block("")) for name in spare), is_undo=True)]

    def _blocks(self, harnesses: Sequence[Harness]) -> dict[str, str]:
        """The text of our block in each file that needs one."""

        def is_made(name: str) -> bool:
            return FILE in self.record.made.get(name, ())

        def is_users(name: str) -> bool:
            path = self.root / name
            return os.path.lexists(path) and (not is_made(name) or bool(users_text(path)))

        source = self.record.install_from
        text = filled(INSTRUCTIONS, self.folder) + (WHERE_TO_GET.format(source) if source else "")
        is_shared = any(harness.instructions == AGENTS_MD for harness in harnesses)
        read_by_others = {name for harness in harnesses for name in harness.also_reads}
        blocks = {AGENTS_MD: text} if is_shared else {}
        # Those that read others' files come last, when it is known what those hold.
        for harness in sorted(harnesses, key=lambda harness: len(harness.also_reads)):
            name = harness.instructions
            if self._real(name) in map(self._real, blocks) or blocks.keys() & harness.also_reads:
                continue
            hiding = [other for other in harness.hiding_agents_md if is_users(other)]
            reads_agents_md = bool(harness.hiding_agents_md) and not hiding
            imports_it = re.search(r"(?<!\S)@(\./)?AGENTS\.md\b", users_text(self.root / name))
            if is_shared and (reads_agents_md or imports_it):
                continue
            # An import must not hand one harness the user's instructions for another on top of its own.
            can_import = not harness.hiding_agents_md and not (is_users(name) and is_users(AGENTS_MD))
            if is_shared and name in read_by_others and can_import:
                blocks[name] = f"@./{AGENTS_MD}"
            elif reads_agents_md or (hiding == [name] and is_made(name)):
                # A file that we make must not hide AGENTS.md.
                blocks[name] = f"@{AGENTS_MD}" if is_shared else f"@{AGENTS_MD}\n\n{text}"
            else:
                blocks[name] = text
        return blocks | {instructions_of(h, self.root): text for h in harnesses if h.overriding_instructions}

    def _edits(
        self, harnesses: Sequence[Harness], with_server: bool = True, with_rules: bool = True
    ) -> Iterator[FileEdit]:
        """All but the instructions and the ignore files."""
        for harness in harnesses:
            for file in filter(None, (harness.hook_file, harness.personal_hook_file)):
                yield from ((file, edit) for edit in _hook_edits(harness, self.folder))
            if harness.personal_hook_file:
                personal = PurePosixPath(harness.personal_hook_file)
                yield str(personal.with_name(".gitignore")), Block(f"/{personal.name}", HASH_COMMENT)
            for name, skill in SKILLS.items() if harness.skills else ():
                yield f"{harness.skills}/{name}/SKILL.md", OwnFile(filled(skill, self.folder))
            if harness.models:
                yield f"{self.folder}/{INDEX}", edits.Alias(harness.name, harness.models)
            if harness.reading_list:
                yield harness.reading_list, edits.YamlRead(harness.instructions)
            if with_server:
                yield from self._server_edits(harness)
            if with_rules:
                yield from _allow_edits(harness, self.folder)

    def _server_edits(self, harness: Harness) -> Iterator[FileEdit]:
        words = ["aimemory", "serve", *([] if self.folder == FOLDER_NAME else ["--vault", self.folder])]
        for file, key in harness.servers.items():
            entry, former = harness.server_entry(file, words), Harness().server_entry(file, words)
            if file.endswith(".toml"):
                yield file, edits.TomlEntry(key, entry)
                continue
            # A harness that shares the file may have left its own filter.
            filtered = [entry | h.tool_filter(file, words) for h in all_harnesses() if file in h.servers]
            server = JsonEntry((key,), "aimemory", entry, former=former, variants=filtered)
            few_tools = FewTools(server, harness.tool_filter(file, words))
            if (self.root / f"{file}c").is_file() and not (self.root / file).exists():
                file = f"{file}c"
            if harness.server_file_schema:
                yield file, JsonVersion((), "$schema", harness.server_file_schema)
            yield from ((file, server), (file, few_tools))

    def _ignore_files(self, staying: Sequence[Harness]) -> list[FilePlan]:
        """For the project's formatter and linter, where no marker of ours can reach."""
        names = [path.name for path in self.root.iterdir() if path.name.startswith((".", "prettier."))]
        files = (path for pattern in _NAMING_TOOLS for path in self.root.glob(pattern))
        signs = " ".join([*names, *(read_private(str(file)).decode(errors="replace") for file in files)])
        blocks: list[FileEdit] = []
        if "prettier" in signs:
            wired = sorted({f"/{name}" for name, _ in self._edits(staying)})
            unmarked = [name for name in wired if name.endswith((".json", ".jsonc", ".js", ".yml"))]
            lines = "\n".join([f"/{self.folder}/", *unmarked])
            blocks.append((".prettierignore", Block(lines, HASH_COMMENT)))
        if re.search("markdownlint(?!-cli2)", signs):  # that one reads the settings in the vault instead
            blocks.append((".markdownlintignore", Block(f"/{self.folder}/", HASH_COMMENT)))
        return self._by_file(blocks, is_undo=not staying)

    def _by_file(self, file_edits: Iterable[FileEdit], is_undo: bool = False) -> list[FilePlan]:
        plans: dict[Path, FilePlan] = {}
        vault = self._real(self.folder)  # which a link may lead out of the project
        for name, edit in file_edits:
            path = self._real(name)
            root = vault if path.parent == vault else self.root
            plans.setdefault(path, FilePlan(name, path, root, is_undo, [])).edits.append(edit)
        return list(plans.values())

    def _real(self, name: str) -> Path:
        return Path(os.path.realpath(self.root / name))


def user_plan(harness: Harness, is_undo: bool, with_rules: bool) -> FilePlan:
    """Hooks alone: a server, skills and instructions would cost something in projects with no vault."""
    name = harness.users_hooks(os.environ)
    path = Path(os.path.realpath(name))  # it may lead anywhere, as into a repository of dotfiles
    rules = [edit for _, edit in _allow_edits(harness, FOLDER_NAME) if with_rules]
    hooks = _hook_edits(harness, FOLDER_NAME, is_users=True)
    return FilePlan(name, path, Path(path.anchor), is_undo, [*hooks, *rules])


def instructions_of(harness: Harness, project: Path) -> str:
    """The file that it reads."""
    other = harness.overriding_instructions
    return other if other and users_text(project / other) else harness.instructions


def users_text(path: Path) -> str:
    """What a file holds beside our block."""
    text = ""
    with suppress(OSError, edits.Unfit):
        text = path.read_text("utf-8", "replace") if path.is_file() else ""
        text = edits.without_block(text)
    return text.strip()


def _allow_edits(harness: Harness, folder: str) -> Iterator[FileEdit]:
    commands = [f"aimemory{vault_option(folder)} {command}" for command in _ALLOWED_COMMANDS]
    for file, parents, rule in harness.allow_rules(commands):
        yield file, JsonEntry(parents, None, rule, mark=rule)


def _hook_edits(harness: Harness, folder: str, is_users: bool = False) -> Iterator[Edit]:
    if harness.plugin:
        source = resources.files("aimemory_vault.harnesses").joinpath(harness.plugin).read_text("utf-8")
        source = source.replace("IS_USERS = false", f"IS_USERS = {str(is_users).lower()}")
        source = source.replace(f'const FOLDER = "{FOLDER_NAME}"', f'const FOLDER = "{folder}"')
        yield OwnFile(source, edits.SLASH_COMMENT)
        return
    if harness.hook_file_version:
        yield JsonVersion((), "version", harness.hook_file_version)
    option = " --user" if is_users else vault_option(folder)
    for name in harness.hook_events:
        command = f"aimemory hook {harness.name} {name}{option}"
        entry = harness.hook_entry(name, harness.hook_line(command))
        entry = harness.with_waker(name, entry, f"aimemory hook {harness.name} {IDLE}{option}")
        former = harness.hook_entry(name, Harness().hook_line(command))  # 0.2.0 gave all the usual line
        yield JsonEntry(("hooks", name), None, entry, mark="aimemory hook", former=former)
    yield WithoutOldStart(harness.start_event)
