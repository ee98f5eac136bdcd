"""The few events that every harness's payloads and transcripts are turned into."""

from collections.abc import Sequence

START = "start"
PROMPT = "prompt"
NUDGE = "nudge"  # a prompt that is not the user's: the harness, or a hook of ours, makes the agent go on
REMARK = "remark"  # the user's words within a turn: typed meanwhile, in a dialog, or to refuse a tool
BEFORE_TOOL = "before_tool"  # only for a shell command
AFTER_TOOL = "after_tool"
PERMISSION = "permission"  # a dialog waits for the user
MESSAGE = "message"  # the agent's words, where the turn's end does not bring them
TURN_END = "turn_end"
ERROR = "error"  # the model could not be reached, or refused
INTERRUPT = "interrupt"
COMPACT = "compact"
END = "end"
TOOLS = (BEFORE_TOOL, AFTER_TOOL)
ENDINGS = (TURN_END, ERROR, INTERRUPT, END)

# Begins the text that makes an agent go on, which some harnesses hand back as if the user had typed it.
OUR_MARK = "[AIMemory] "


class HookEvent:
    """What a harness reported. Whatever it did not say stays empty; nothing is masked or cut yet."""

    def __init__(self, kind: str, session: str, cwd: str = "", model: str = "", at: float = 0) -> None:
        self.kind = kind
        self.session = session  # the harness's id; for a subagent, its parent's
        self.cwd = cwd
        self.other_folders: Sequence[str] = ()  # of a workspace that has several
        self.model = model
        self.at = at  # seconds since 1970, in events read from a transcript
        self.key = ""  # equal in an event that arrives twice
        self.turn = ""  # the id that all events of one turn have, where the harness gives one
        self.text = ""  # the user's own words, the agent's last message, or the error
        self.branch = ""  # in events read from a transcript
        self.command = ""  # of a shell tool
        self.failed: bool | None = None  # None where the harness does not say
        self.output = ""  # of the command
        self.written: Sequence[str] = ()  # absolute paths that an edit tool made, changed or deleted
        self.read: Sequence[str] = ()
        self.remarks: Sequence[HookEvent] = ()  # at a turn's end, the latest that only its transcript shows
        self.todos: Sequence[tuple[str, str]] | None = None  # the agent's whole list, each with its status
        self.compaction = ""  # the id of the latest, where only the transcript tells of it
        self.takes_context = True  # what the hook prints reaches the model
        self.refused: HookEvent | None = None  # the tool that a remark refuses
        self.from_subagent = False
        self.is_continuation = False  # a hook has already made this turn go on
