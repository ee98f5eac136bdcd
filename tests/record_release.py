"""Record a release's vault, wiring and store in released/VERSION, for test_released.py to open.

Run it with the release's `aimemory` first on the PATH. A part that is recorded already stays as it is.
"""

import json
import os
import shutil
from pathlib import Path

from releases import PLACEHOLDER, RELEASED, add_worktree, files_in, keep, note_properties, output, write

GITCONFIG = b"[user]\nname = test\nemail = test@example.org\n[init]\ndefaultBranch = main\n"
HARNESSES = "claude codex gemini cursor copilot opencode windsurf cline aider"
# Wording, and what depends on the day or the machine.
UNPROMISED = {"summary", "handoff_summary", "reason", "snippet", "message", "hint", "stale", "overdue"}

VAULT = """
aimemory start --agent ann --task "Lower the oven heat"
aimemory log NOTE "Decision: rye bakes at 230 degrees" --agent ann
aimemory handoff send --agent ann --to bob --topic rye --type QUESTION "Is the rye done?"
aimemory end "The heat is lower." --status complete --agent ann
aimemory rotate --force --keep 1
aimemory digest "$(date +%Y-%m)"
aimemory start --agent bob --task "Clean the oven"
aimemory handoff reply rye "It is done." --agent bob
aimemory memory add "Rye heat" "Rye wants 250 degrees." --agent bob
aimemory memory add "Rye heat" "Rye wants 230 degrees." --agent bob --supersedes "Rye heat"
aimemory handoff send --agent user --to any-capable --topic oven "Build the oven"
aimemory handoff send --agent user --to any-capable --topic till --after oven "Build the till"
aimemory handoff receive oven --agent bob
aimemory handoff send --agent ann --to bob --topic mistake "This went to the wrong project"
aimemory erase mistake --yes
aimemory sync
"""
RECORDS = """
aimemory log NOTE "Decision: we sell $1" --agent $2
aimemory memory add "Flour for $1" "The mill delivers $1 on Mondays." --agent $2
git add -A && git commit -qm "Sell $1"
aimemory handoff send --agent $2 --to user --topic $1-price "What does $1 cost?"
printf '# Baking %s\\n\\nProve it overnight.\\n' $1 > AIMemory/$1-plan.$2.md
aimemory log NOTE "The $1 dough is proving" --agent $2
aimemory status
"""


def shell(folder, script, *arguments):
    return output(folder, "sh", "-ec", script, "sh", *arguments).decode()


def ask(folder, command):
    return json.loads(shell(folder, f"aimemory {command} --json"))["result"]


class Session:
    """Calls the hooks as a harness does. Codex takes the same payloads as Claude Code."""

    def __init__(self, folder, harness, model, session_id):
        self.folder, self.harness = folder, harness
        self.common = {"session_id": session_id, "model": model, "cwd": str(folder)}
        self.hook("SessionStart", source="startup")

    def hook(self, event, **fields):
        payload = json.dumps({"hook_event_name": event, **self.common, **fields})
        output(self.folder, "aimemory", "hook", self.harness, event, stdin=payload.encode())

    def turn(self, prompt, answer, writes=None, runs=()):
        self.hook("UserPromptSubmit", prompt=prompt)
        if writes:
            (self.folder / writes).write_text(f"{answer}\n")
            patch = {"command": f"*** Begin Patch\n*** Add File: {writes}\n+{answer}\n*** End Patch"}
            edit = ("apply_patch", patch) if self.harness == "codex" else ("Write", {"file_path": writes})
            self.hook("PostToolUse", tool_name=edit[0], tool_input=edit[1])
        for command in runs:
            call = {"tool_name": "Bash", "tool_input": {"command": command}}
            self.hook("PreToolUse", **call)
            if error := shell(self.folder, f"({command}) 2>&1 >/dev/null || true"):
                self.hook("PostToolUseFailure", error=f"Exit code 1\n{error}", **call)
            else:
                self.hook("PostToolUse", **call)
        self.hook("Stop", last_assistant_message=answer)
        return self

    def end(self):
        self.hook("SessionEnd", reason="other")


def new_project(home):
    """Without the seeded dashboards and plugin, which are no user's data."""
    shell(home, "git init -q shop && aimemory init shop --no-input")
    vault = home / "shop/AIMemory"
    for name in json.loads((vault / ".aimemory/vault.json").read_bytes())["seeded"]:
        if name != ".gitignore":
            (vault / name).unlink()
    shutil.rmtree(vault / ".obsidian")
    return home / "shop"


def record_vault(home, release):
    shop = new_project(home)
    shell(shop, VAULT)
    also = (".aimemory/vault.json", "generated/tasks/")  # a few notes, which must not be taken for edited
    for name, path in files_in(shop / "AIMemory").items():
        if name.startswith(also) or not name.startswith((".", "generated/")):
            write(release / "AIMemory" / name, path.read_bytes())
    readings = ("events", "handoff list", "handoff show rye", "memory list", "search rye")
    results = {command: ask(shop, command) for command in readings}
    # The vault is opened again with no git.
    write_table(release / "results.json", without(UNPROMISED | {"worktree", "branch", "path"}, results))
    write_table(release / "notes.json", without(UNPROMISED, note_properties(shop / "AIMemory")))


def record_wiring(home, release):
    shop = new_project(home)
    shell(shop, f"aimemory connect {HARNESSES}")
    names = [name for name in files_in(shop) if not name.startswith(("AIMemory/", ".git/"))]
    keep(shop, [*names, "AIMemory/INDEX.md", "AIMemory/.aimemory/connected.json"], release / "wiring")


def capture_sessions(shop):
    shell(shop, "aimemory capture private")
    Session(shop, "claude", "claude-opus-5", "forgotten").turn("Plan the surprise party", "Planned.").end()
    shell(shop, f"aimemory sessions forget {ask(shop, 'sessions list')['sessions'][0]['id']}")
    private = Session(shop, "codex", "gpt-5-codex", "private")
    private.turn(
        "Write down the hours", "We open at eight.", "hours.txt", ["git add -A && git commit -qm Hours"]
    )
    private.turn("And on Sundays? <private>I sleep in.</private>", "We are closed.").end()
    shell(shop, "aimemory sync")
    with open(next((shop / "AIMemory/generated/sessions").rglob("*.md")), "a") as note:
        note.write("\nMy own words: ask about holidays.\n")
    shell(shop, "aimemory sync && aimemory capture log")
    logged = Session(shop, "claude", "claude-opus-5", "logged")
    shell(shop, 'aimemory handoff send --agent ann --to claude-opus-5 --topic till "Is the till right?"')
    logged.turn(
        "Price the bâtard",
        "It costs 4.",
        "prices.txt",
        ["cat costs.txt", "git add -A && git commit -qm Prices"],
    )
    logged.turn(
        "Price in floats", "I undid it, because floats drift.", "prices.txt", ["git checkout -q prices.txt"]
    )
    logged.turn("Round the prices", "They are whole.", "till.txt").end()
    shell(shop, "git add -A && git commit -qm Till")


def record_store(home, release):
    shop = new_project(home)
    shell(shop, "git add -A && git commit -qm Start")
    capture_sessions(shop)
    for branch, agent in (("spelt", "cy"), ("rye", "bob")):
        shell(shop, f"git branch {branch}")
        shell(add_worktree(shop, branch), RECORDS, branch, agent)
    shell(shop, "git worktree remove --force ../spelt && git branch -qD spelt")
    shell(shop, 'aimemory memory add "Indents" "I indent with tabs." --scope user --agent user')
    shell(shop, "aimemory start --agent ann && aimemory sync")

    write(release / "store/history.txt", output(shop, "git", "fast-export", "--all"))
    names = [name for name in files_in(home) if name.startswith(("shop/.git/aimemory/", ".config/"))]
    names = [name for name in names if "sqlite" not in name and not name.endswith("lock")]
    names += [".local/share/aimemory-vault/personal/agent-memory.md"]
    names += ["shop/.git/logs/HEAD", "shop/.git/worktrees/rye/logs/HEAD"]
    for checkout in ("shop", "rye"):
        uncommitted = shell(home / checkout, "git ls-files --modified --others --exclude-standard")
        names += [f"{checkout}/{name}" for name in uncommitted.splitlines()]
    keep(home, names, release / "store/home")

    readings = ["capture", "events --full", "handoff list", "memory list", "unmerged list --full"]
    readings.append("search floats --type LESSON")
    sessions = ask(shop, "sessions list")["sessions"]
    readings += ["sessions list", *(f"sessions show {session['id']} --full" for session in sessions)]
    results = {command: ask(shop, command) for command in readings}
    write_table(release / "store/results.json", without(UNPROMISED, results))


def without(keys, value):
    if isinstance(value, dict):
        return {key: without(keys, item) for key, item in value.items() if key not in keys}
    return [without(keys, item) for item in value] if isinstance(value, list) else value


def write_table(path, rows):
    """JSON with one row a line."""
    lines = (f" {json.dumps(key)}: {json.dumps(row, ensure_ascii=False)}" for key, row in rows.items())
    write(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode())


def main():
    release = RELEASED / shell(".", "aimemory --version").split()[-1]
    home, path = Path(PLACEHOLDER), os.environ["PATH"]
    os.environ.clear()
    os.environ.update(HOME=PLACEHOLDER, PATH=path, GIT_CONFIG_NOSYSTEM="1", LANG="C.UTF-8")
    for part, record in (("AIMemory", record_vault), ("wiring", record_wiring), ("store", record_store)):
        if not (release / part).exists():
            home.mkdir()
            try:
                write(home / ".gitconfig", GITCONFIG)
                record(home, release)
            finally:
                shutil.rmtree(home)
            print(f"Recorded {release / part}")


if __name__ == "__main__":
    main()
