"""A window of Claude Code, played through the hook lines that `connect` wrote."""

import json
import random
import re
import time
from contextlib import suppress

from team.checkout import Checkout
from team.ledger import PRIVATE_WORD
from team.processes import after, never, once_changed, run

_COMMIT = "git add -A && git commit -q -m work"  # hooks log before a plain commit alone
_STALL_SECONDS = 3
_SILENT_TOOLS = 5  # a busy cache puts news off to the next tool


class Window:
    def __init__(self, checkout: Checkout, mode: str, chance: random.Random) -> None:
        self.checkout, self.ledger, self.mode, self.chance = checkout, checkout.ledger, mode, chance
        self.session = self.ledger.word("session")
        self.hooks = json.loads((checkout.folder / ".claude/settings.json").read_text())["hooks"]
        self.heard: set[str] = set()
        self.may_die = True
        self.turn = ""
        self.usual_seconds: dict[str, float] = {}

    def open(self) -> None:
        self._send("SessionStart", source="startup")

    def take_turn(self) -> None:
        request, name = self.ledger.word("request"), f"{self.ledger.word('file')}.txt"
        # In `log` mode the first line of a prompt, and the first paragraph of an answer, are public.
        words = f"{request}\n\n{PRIVATE_WORD}" if self.mode == "log" else f"{request} {PRIVATE_WORD}"
        self.turn = request
        is_asked = self._send("UserPromptSubmit", prompt=words)
        (path := self.checkout.folder / name).write_text("rye 4\n")
        is_written = self._send("PostToolUse", **self._call("Write", file_path=str(path)))
        if is_asked:
            self.ledger.prompts.append(request)
        if is_asked and is_written and self.mode == "log":
            self.ledger.tasks.append(request)
        if self.chance.random() < 0.3:
            failing = self._call("Bash", command=f"cat {PRIVATE_WORD}")
            self._send("PostToolUseFailure", error=f"no {PRIVATE_WORD}", **failing)
        if self.chance.random() < 0.4:
            committing = self._call("Bash", command=_COMMIT)
            with self.checkout.git_turn:  # its hooks take git's lock, as the commit itself does
                self._send("PreToolUse", **committing)
                self.checkout.git(_COMMIT)
                self._send("PostToolUse", **committing)
        heard_before = len(self.heard)
        self._send("Stop", last_assistant_message=words)
        if len(self.heard) > heard_before:  # it was told to go on, and so stops again
            self._send("Stop", last_assistant_message="Went on.", stop_hook_active=True)
        self.ledger.done[f"{self.mode} turns"] += 1

    def close(self) -> None:
        """Before its hooks fall silent they must bring whatever it has not heard. It then answers one."""
        waiting = {
            topic for topic, model in self.ledger.waiting.copy().items() if model == self.checkout.model
        }
        self.may_die = False
        silent = 0
        while waiting - self.heard and silent < _SILENT_TOOLS:
            heard_before = len(self.heard)
            self._send("PostToolUse", **self._call("Glob"))
            silent = silent + 1 if len(self.heard) == heard_before else 0
        self.ledger.faults += [f"untold: {topic}, to {self.session}" for topic in waiting - self.heard]
        for topic in sorted(waiting)[:1]:
            del self.ledger.waiting[topic]
            self.checkout.command(f"handoff reply {topic} Yes.", CLAUDE_CODE_SESSION_ID=self.session)
        self.may_die = True
        if not self._send("SessionEnd", reason="other"):
            self._seem_to_exit()

    def _seem_to_exit(self) -> None:
        """A harness's process would end now. This one's is the soak itself, so its record is changed."""
        for path in self.checkout.folder.with_name("main").glob(".git/aimemory/live/*.json"):
            with suppress(FileNotFoundError):  # another window has just closed
                record = json.loads(path.read_bytes())
                if record["id"] == self.session:
                    pid, _, place = record["process"].split(" ", 2)
                    changed = path.with_suffix(".changed")
                    changed.write_text(json.dumps(record | {"process": f"{pid} 0 {place}"}))
                    changed.replace(path)

    def _call(self, tool: str, **arguments: str) -> dict[str, object]:
        return {"tool_name": tool, "tool_input": arguments, "tool_use_id": self.ledger.word("tool")}

    def _send(self, event: str, **fields: object) -> bool:
        """Whether the event's hook ran to its end."""
        place = {"session_id": self.session, "cwd": str(self.checkout.folder), "model": self.checkout.model}
        payload = json.dumps(place | {"prompt_id": self.turn} | fields)
        return self._run(self.hooks[event][0]["hooks"][0]["command"], event, payload)

    def _run(self, line: str, event: str, payload: str) -> bool:
        fate = self.chance.choice(["lives"] * 4 + ["random", "aimed", "aimed"]) if self.may_die else "lives"
        is_stalled = fate == "aimed" and event not in ("Stop", "PreToolUse", "SessionEnd")
        if fate == "random":
            kill_when = after(self.chance.uniform(0.3, 1) * self.usual_seconds.get(line, 0.5))
        elif fate == "aimed":
            kill_when = after(_STALL_SECONDS) if is_stalled else once_changed(self.checkout.log)
        else:
            kill_when = never
        began = time.monotonic()
        outcome = run(line, self.checkout.folder, payload, kill_when, is_stalled)
        self.heard.update(re.findall(r"urgent\d+x", outcome.output))
        self.ledger.done["hooks killed" if outcome.was_killed else "hooks"] += 1
        if not outcome.was_killed:
            self.usual_seconds[line] = time.monotonic() - began
            if outcome.code or outcome.errors:
                self.ledger.faults.append(f"a hook complained: {event}: {outcome.errors[-300:]}")
        return not outcome.was_killed
