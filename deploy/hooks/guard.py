"""qstream's guard: a queuejob, modifyjob and resvsub hook that refuses control characters.

PBS copies a job's text into the accounting log as it is. With a newline in it, a user could write lines
that look like the server's own records.
"""

import re
from typing import Any, Iterator, Tuple

import pbs

CONTROL = re.compile(r"[\x00-\x1f\x7f]")
# A submission logs these. Its environment and arguments are not logged, and may well hold newlines.
LOGGED = ("Account_Name", "Job_Name", "project", "accounting_id", "group_list", "User_List", "depend")
LOGGED_OF_RESERVATION = ("Reserve_Name", "Authorized_Users", "Authorized_Groups", "Authorized_Hosts", "reserve_rrule")


def texts(subject: Any, names: Any) -> Iterator[Tuple[str, Any]]:
    for name in names:
        if name != "Resource_List":
            yield name, getattr(subject, name, None)
    for name in list(subject.Resource_List.keys()):
        yield "-l " + name, subject.Resource_List[name]


def main() -> None:
    event = pbs.event()
    if event.type == pbs.RESVSUB:
        candidates = texts(event.resv, LOGGED_OF_RESERVATION)
    elif event.type == pbs.MODIFYJOB:
        # Whatever a user's alter changes is logged. The event also shows the environment that the job had.
        names = [] if event.requestor == "Scheduler" else list(event.job.attributes)
        changed = [name for name in names if str(getattr(event.job, name, "")) != str(getattr(event.job_o, name, ""))]
        candidates = texts(event.job, changed)
    else:
        candidates = texts(event.job, LOGGED)
    for name, value in candidates:
        if value is not None and CONTROL.search(str(value)):
            event.reject(name + " holds a newline, a tab or another control character; remove it and try again")
    event.accept()


main()
