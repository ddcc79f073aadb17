"""Runs the guard's own text against a stand-in for PBS's module."""

import sys
from pathlib import Path
from types import SimpleNamespace

import pytest


class Verdict(BaseException):
    """PBS ends a hook with SystemExit, which is no Exception either."""


def run(event):
    def decide(message="accepted"):
        raise Verdict(message)

    event.accept = event.reject = decide
    module = SimpleNamespace(event=lambda: event, RESVSUB="resvsub", MODIFYJOB="modifyjob")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Verdict) as verdict:
        patch.setitem(sys.modules, "pbs", module)
        exec((Path(__file__).parent / "guard.py").read_text(), {})
    return str(verdict.value)


def guard(kind, resources=None, **attributes):
    subject = SimpleNamespace(Resource_List=resources or {}, attributes=attributes, **attributes)
    before = SimpleNamespace(Variable_List="F=() {\n}")
    return run(SimpleNamespace(type=kind, requestor="ada", job=subject, job_o=before, resv=subject))


def test_the_guard_names_what_it_refuses():
    assert guard("queuejob", {"ncpus": 2}, Account_Name="Zürich 2", Variable_List="F=() {\n}") == "accepted"
    assert guard("queuejob", Account_Name="a\nb").startswith("Account_Name holds a newline")
    assert guard("queuejob", {"note": "a\rb"}).startswith("-l note holds")
    assert guard("modifyjob", Output_Path="a\nb").startswith("Output_Path holds")
    assert guard("modifyjob", Variable_List="F=() {\n}") == "accepted"
    assert guard("resvsub", Reserve_Name="a\nb").startswith("Reserve_Name holds")
