"""Runs the hooks' own text against a stand-in for PBS's module."""

import os
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

END = "12/25/2026 10:00:00;E;1.h;user=ada end=5\n"


class Verdict(BaseException):
    """PBS ends a hook with SystemExit, which is no Exception either."""


def run(name, event, settings=None):
    def decide(message="accepted"):
        raise Verdict(message)

    restarts = []
    event.accept = event.reject = decide
    server = SimpleNamespace(scheduler_restart_cycle=lambda: restarts.append(1))
    constants = {"LOG_WARNING": 0, "RESVSUB": "resvsub", "MODIFYJOB": "modifyjob"}
    module = SimpleNamespace(event=lambda: event, server=lambda: server, logmsg=lambda *_: None, **constants)
    text = (Path(__file__).parent / name).read_text().replace("SETTINGS = {}", f"SETTINGS = {settings!r}")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Verdict) as verdict:
        patch.setitem(sys.modules, "pbs", module)
        exec(text, {})
    return str(verdict.value), len(restarts)


class Gate:
    def __init__(self, root, monkeypatch):
        self.dir, self.log, self.now, self.wakers = root / "gate", root / "20200101", time.time(), []
        self.dir.mkdir(mode=0o755)
        self.log.write_text("")
        monkeypatch.setattr(time, "time", lambda: self.now)
        monkeypatch.setattr(subprocess, "Popen", lambda command, **_: self.wakers.append(command))
        self.acknowledge()

    def acknowledge(self, offset=None, contested="true"):
        offset = self.log.stat().st_size if offset is None else offset
        (self.dir / "acknowledged").write_text(f"1 0.h {contested} {offset} {self.log.name}")
        os.utime(self.dir / "acknowledged", (self.now, self.now))

    def append(self, line):
        self.log.write_text(self.log.read_text() + line)

    def defers(self, job="2.h", requestor="Scheduler", priority=None, partition=None):
        job = SimpleNamespace(id=job, queue=SimpleNamespace(Priority=priority, partition=partition))
        settings = {"dir": str(self.dir), "accounting": str(self.log.parent), "bin": "/pbs", "express": 150}
        verdict, restarts = run("gate.py", SimpleNamespace(requestor=requestor, job=job), settings)
        assert restarts == (verdict != "accepted")
        assert verdict == "accepted" or "for a moment" in verdict
        return verdict != "accepted"


@pytest.fixture
def gate(tmp_path, monkeypatch):
    return Gate(tmp_path, monkeypatch)


def test_an_end_defers_starts_until_it_is_acknowledged(gate):
    gate.append("12/25/2026 10:00:00;S;1.h;user=ada \n12/25/2026 10:00:00;a;2.h;Resource_List.jobs_running=1\n")
    assert not gate.defers()
    gate.append(END)
    assert gate.defers()
    assert gate.defers()
    assert len(gate.wakers) == 1
    gate.acknowledge()
    assert not gate.defers()
    assert not (gate.dir / "deferred").exists()


def test_an_end_in_the_next_days_file_counts(gate):
    (gate.log.parent / time.strftime("%Y%m%d")).write_text(END)
    assert gate.defers()


def test_qrun_express_jobs_and_a_lone_user_are_never_deferred(gate):
    gate.append(END)
    assert not gate.defers(requestor="root")
    assert not gate.defers(priority=150)
    assert not gate.defers(partition="p1")
    assert gate.defers(priority=149)
    gate.acknowledge(0, contested="false")
    assert not gate.defers()


def test_a_dead_writer_opens_the_gate(gate):
    gate.append(END)
    gate.now += 3.1
    assert not gate.defers()


def test_a_writer_that_never_catches_up_cannot_starve_starts(gate):
    gate.append(END)
    verdicts = ""
    for _ in range(16):
        gate.acknowledge(0)
        verdicts += "d" if gate.defers() else "."
        gate.now += 0.5
    assert verdicts == "dddd..........dd"


@pytest.mark.parametrize(
    "damage",
    [
        lambda gate: (gate.dir / "acknowledged").unlink(),
        lambda gate: (gate.dir / "acknowledged").write_text("2 another release"),
        lambda gate: (gate.dir / "memory").write_text("{"),
        lambda gate: gate.dir.chmod(0o777),
        lambda gate: gate.log.unlink(),
    ],
)
def test_any_fault_opens_the_gate(gate, damage):
    gate.append(END)
    damage(gate)
    assert not gate.defers()


def test_an_array_waits_until_its_last_start_is_acknowledged(gate):
    assert not gate.defers("5[1].h")
    assert gate.defers("5[2].h")
    gate.append("12/25/2026 10:00:00;S;5[1].h;user=ada \n")
    assert gate.defers("5[2].h")
    gate.acknowledge()
    assert not gate.defers("5[2].h")
    assert not gate.defers("6[1].h")


def guard(kind, resources=None, **attributes):
    subject = SimpleNamespace(Resource_List=resources or {}, attributes=attributes, **attributes)
    before = SimpleNamespace(Variable_List="F=() {\n}")
    return run("guard.py", SimpleNamespace(type=kind, requestor="ada", job=subject, job_o=before, resv=subject))[0]


def test_the_guard_names_what_it_refuses():
    assert guard("queuejob", {"ncpus": 2}, Account_Name="Zürich 2", Variable_List="F=() {\n}") == "accepted"
    assert guard("queuejob", Account_Name="a\nb").startswith("Account_Name holds a newline")
    assert guard("queuejob", {"note": "a\rb"}).startswith("-l note holds")
    assert guard("modifyjob", Output_Path="a\nb").startswith("Output_Path holds")
    assert guard("modifyjob", Variable_List="F=() {\n}") == "accepted"
    assert guard("resvsub", Reserve_Name="a\nb").startswith("Reserve_Name holds")
