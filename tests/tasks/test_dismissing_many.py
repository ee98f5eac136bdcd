from aimemory_vault.log import appending, files
from driver import dismiss, show_status
from helpers import append, event


def test_the_tail_of_the_log_is_read_once_for_any_number_of_tasks(vault, monkeypatch):
    append(vault, *(event("WORK_START", f"Task: loaf {n}", when="2021-03-04 09:00") for n in range(20)))
    reads, read = [], files.recent_events
    monkeypatch.setattr(appending, "recent_events", lambda *given: reads.append(given) or read(*given))
    assert len(dismiss(vault, "bob", [], before="2022-01-01").tasks) == 20
    assert (len(reads), show_status(vault).open_tasks) == (1, [])
