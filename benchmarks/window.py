"""A harness's window, as its hooks see it."""

import datetime
import itertools
import json
from pathlib import Path

from timing import run

QUESTION = "why did the order server build have a cache error?"


class Window:
    """Claude Code's hooks, run by a shell through the lines that `connect` wrote."""

    AGENT = "claude-bench-1"

    def __init__(self, project: Path) -> None:
        self.project, self.turn = project, ""
        self.hooks = json.loads((project / ".claude/settings.json").read_bytes())["hooks"]
        self.ids = (f"{datetime.datetime.now():%H%M%S}-{number}" for number in itertools.count())
        self.session = next(self.ids)

    def send(self, event: str, **fields: object) -> tuple[float, str]:
        payload = json.dumps(
            {"session_id": self.session, "cwd": str(self.project), "model": self.AGENT, **fields}
        )
        runs = [
            run("sh", "-c", hook["command"], cwd=self.project, given=payload)
            for group in self.hooks[event]
            for hook in group["hooks"]
        ]
        return sum(seconds for seconds, _ in runs), "".join(said for _, said in runs)

    def prompt(self) -> float:
        self.turn = next(self.ids)
        return self.send("UserPromptSubmit", prompt=QUESTION, prompt_id=self.turn)[0]

    def stop(self) -> float:
        return self.send("Stop", last_assistant_message="Done.", prompt_id=self.turn)[0]

    def next_prompt(self) -> float:
        self.stop()
        return self.prompt()

    def turn_end(self) -> float:
        self.prompt()
        self.edit()
        return self.stop()

    def shell(self) -> tuple[float, str]:
        call = {"tool_name": "Bash", "tool_input": {"command": "pytest -q tests/test_orders.py"}}
        return self.send("PostToolUse", tool_use_id=next(self.ids), **call)

    def edit(self) -> float:
        (file := self.project / "till.py").write_text(next(self.ids))
        call = {"tool_name": "Write", "tool_input": {"file_path": str(file), "content": "…"}}
        return self.send("PostToolUse", tool_use_id=next(self.ids), **call)[0]
