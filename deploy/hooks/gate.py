"""qstream's gate: a runjob hook that defers a start until the priorities are current.

It lets every start through unless qstream has said, within the last seconds, how far it has acted on the
accounting log, and the log has since recorded a change of someone's running jobs.
"""

import json
import os
import re
import subprocess
import time
from typing import Any, Dict, Optional, Tuple

import pbs

# "qstream setup" fills these in: the gate's folder, PBS's folders, and preempt_queue_prio.
SETTINGS = {}  # type: Dict[str, Any]

STALE = 3.0  # seconds after which qstream is taken for dead
PATIENCE = 2.0  # the longest that starts are deferred
REST = 5.0  # how long the gate then stays open
FURTHEST = 1 << 20  # bytes by which qstream may be behind

COMMENT = "qstream is updating priorities; this start is delayed for a moment"
# Ends, requeues, suspensions, lost nodes, and the starts of subjobs, each of which moves its array up a rung.
CHANGE = re.compile(rb"^[0-9/]{10} [0-9:]{8};(?:[ERzrCT];[0-9]|D;[^;]*;Job deleted|S;[0-9]+\[[0-9])", re.M)
ACKNOWLEDGED = re.compile(r"1 ([0-9][\w.:-]*) (true|false) ([0-9]+) ([^/]+)")
# A rejected cycle does not come back by itself. If qstream has not answered the deferral, this starts one.
WAKE = 'sleep 2.2; read -r since <"$1" && [ "$since" = "$2" ] && "$3/qhold" "$4" && "$3/qrls" "$4"'

Place = Tuple[str, int]


def path(name: str) -> str:
    return os.path.join(SETTINGS["dir"], name)


def read(name: str) -> str:
    try:
        with open(os.open(path(name), os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)) as file:
            return file.read(4096)
    except FileNotFoundError:
        return ""


def remove(name: str) -> None:
    if os.path.lexists(path(name)):
        os.unlink(path(name))


def write(name: str, text: str) -> None:
    remove("hook.new")
    with open(os.open(path("hook.new"), os.O_WRONLY | os.O_CREAT | os.O_EXCL), "w") as file:
        os.fchmod(file.fileno(), 0o644)
        file.write(text)
    os.rename(path("hook.new"), path(name))


def log_since(place: Place) -> Tuple[bytes, Place]:
    """Returns what the log holds after a place, and where it ends."""
    today = (time.strftime("%Y%m%d"), 0)
    places = [place]
    if today[0] != place[0] and os.path.exists(os.path.join(SETTINGS["accounting"], today[0])):
        places.append(today)
    text = b""
    for name, offset in places:
        with open(os.path.join(SETTINGS["accounting"], name), "rb") as log:
            log.seek(offset)
            text += log.read(FURTHEST)
            end = (name, log.tell())
    return text, end


def awaits_subjob(job_id: str, memory: Dict[str, Any], now: float) -> bool:
    """An S record comes only when the node answers, so the array's last start may not be in the log yet."""
    last, name, offset, when = memory.get("subjob", ("", "", 0, 0))
    if not 0 <= now - when < PATIENCE or last.split("[")[0] != job_id.split("[")[0]:
        return False
    return (";S;" + last + ";").encode() not in log_since((name, offset))[0]


def is_exempt(queue: Any) -> bool:
    """Deferring an express job would suspend its victim for nothing, and the doorbell wakes no other scheduler."""
    partition = str(getattr(queue, "partition", None) or "pbs-default")
    return bool((queue.Priority or 0) >= SETTINGS["express"]) or partition != "pbs-default"


def current_acknowledgement(now: float) -> Optional[Any]:
    match = ACKNOWLEDGED.fullmatch(read("acknowledged"))
    if match and abs(now - os.stat(path("acknowledged")).st_mtime) < STALE and not os.stat(path("")).st_mode & 0o022:
        return match
    return None


def defers(event: Any, now: float) -> bool:
    # Restarting the cycle during "qrun -H" would hang the scheduler.
    if event.requestor != "Scheduler":
        return False
    acknowledged = current_acknowledgement(now)
    memory = json.loads(read("memory") or "{}")
    first = read("deferred").partition("\n")[0]
    if acknowledged and first and not 0 <= now - float(first) < PATIENCE:
        # qstream is slow, ends never pause, or cycles take long. None of these may starve starts.
        memory = {"opened": now}
        write("memory", json.dumps(memory))
    if not acknowledged or 0 <= now - memory.get("opened", 0) < REST:
        remove("deferred")
        return False

    doorbell, contested, offset, name = acknowledged.groups()
    unread, end = log_since((name, int(offset)))
    job_id = str(event.job.id)
    takes_turns = "[" in job_id and contested == "true"
    is_behind = CHANGE.search(unread) or takes_turns and awaits_subjob(job_id, memory, now)
    if not is_behind or len(unread) >= FURTHEST or contested == "false" or is_exempt(event.job.queue):
        if takes_turns:
            write("memory", json.dumps({"subjob": (job_id, end[0], end[1], now)}))
        remove("deferred")
        return False

    since = first or repr(now)
    write("deferred", since + "\n" + acknowledged.group())
    if not first:
        quiet = subprocess.DEVNULL
        command = ["/bin/sh", "-c", WAKE, "qstream-wake", path("deferred"), since, SETTINGS["bin"], doorbell]
        subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
    return True


def main() -> None:
    event = pbs.event()
    try:
        deferring = defers(event, time.time())
        if deferring:
            pbs.server().scheduler_restart_cycle()
    except Exception as problem:
        pbs.logmsg(pbs.LOG_WARNING, "qstream's gate is open: {!r}".format(problem))
        deferring = False
    if deferring:
        event.reject(COMMENT)
    event.accept()


main()
