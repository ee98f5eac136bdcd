"""A harness's window, played by hand: its hooks are answered in this process."""

import json
import subprocess
from itertools import count

from driver import hook, hook_failures, recorded_session, session_key


class Window:
    """Claude Code's, whose payloads say the most."""

    def __init__(self, vault, session="one", model="claude-opus-5", cwd=None):
        self.vault, self.session, self.model = vault, session, model
        self.cwd = cwd or vault.project
        self.key = session_key("claude", session)
        self.sent, self.tools_name_turns = [], True
        self._ids, self._turn = count(), ""

    @property
    def story(self):
        return recorded_session(self.vault, self.key)

    @property
    def environ(self):
        return {"CLAUDE_CODE_SESSION_ID": self.session}

    def payload(self, **fields):
        return {"session_id": self.session, "cwd": str(self.cwd), "model": self.model, **fields}

    def send(self, event, **fields):
        if "tool_name" in fields and self.tools_name_turns:
            fields.setdefault("prompt_id", self._turn)
        self.sent.append((event, fields))
        reply = hook("claude", event, self.payload(**fields), self.vault.root.name)
        assert hook_failures(self.vault) == []
        return reply

    def start(self):
        return self.send("SessionStart", source="startup")

    def begin_turn(self):
        """Alone, it is a prompt whose hook was killed."""
        self._turn = f"turn-{next(self._ids)}"

    def prompt(self, text):
        self.begin_turn()
        return self.send("UserPromptSubmit", prompt=text, prompt_id=self._turn)

    def write(self, name, text="rye 4\n"):
        (self.cwd / name).parent.mkdir(parents=True, exist_ok=True)
        (self.cwd / name).write_text(text)
        arguments = {"file_path": str(self.cwd / name), "content": text}
        return self.send("PostToolUse", tool_name="Write", tool_input=arguments, tool_use_id=self._tool_id())

    def shell(self, command, effect=None, error=None):
        """`effect` does what the command would."""
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": self._tool_id()}
        self.send("PreToolUse", **call)
        if effect:
            effect()
        return (
            self.send("PostToolUseFailure", error=error, **call)
            if error
            else self.send("PostToolUse", **call)
        )

    def run(self, command):
        """A command that really runs."""
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": self._tool_id()}
        self.send("PreToolUse", **call)
        done = subprocess.run(["bash", "-c", command], cwd=self.cwd, capture_output=True, text=True)
        failure = {"error": f"Exit code {done.returncode}\n{done.stderr}"} if done.returncode else {}
        self.send("PostToolUseFailure" if failure else "PostToolUse", **call, **failure)
        return done

    def answer(self, text="Done."):
        return self.send("Stop", last_assistant_message=text, prompt_id=self._turn)

    def fail(self, text="Out of quota"):
        return self.send("StopFailure", error=text, prompt_id=self._turn)

    def close(self):
        return self.send("SessionEnd", reason="other")

    def seem_killed(self):
        """Its record names a process that had this one's id, but began at another time."""
        path = self.vault.store / "live" / f"{self.key}.json"
        record = json.loads(path.read_bytes())
        pid, _, place = record["process"].split(" ", 2)
        path.write_text(json.dumps(record | {"process": f"{pid} 1 {place}"}))

    def _tool_id(self):
        return f"tool-{next(self._ids)}"
