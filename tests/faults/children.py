"""Running work in a fork of the test process, where it can be killed, capped or demoted.

A fork has its imports done already, so whatever happens to it falls inside the work.
"""

import multiprocessing
import os
import signal
import sys
import traceback
import warnings
from dataclasses import dataclass
from io import BytesIO, StringIO

import pytest

from heri_spec import HeriError

FULL = bool(os.environ.get("HERI_ALL_FAULTS"))
PATIENCE_SECONDS = 300
FILE_CALLS = {"open", "write", "tofile", "fsync", "mkdir", "rename", "replace", "unlink", "rmdir"}

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and resource limits")


def rounds(quick, full):
    return full if FULL else quick


@dataclass
class Outcome:
    value: object = None
    refusal: str | None = None  # A HeriError's message.
    crash: str | None = None  # Any other error's traceback, or the signal that ended the child.

    def result(self):
        assert self.refusal is None and self.crash is None, self.refusal or self.crash
        return self.value


def start(work):
    """Returns a function that waits for the outcome."""
    context = multiprocessing.get_context("fork")
    reading, writing = context.Pipe(duplex=False)
    child = context.Process(target=lambda: writing.send(_attempt(work)))
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child.start()
    writing.close()

    def wait():
        try:
            return reading.recv()
        except EOFError:
            child.join()
            return Outcome(crash=signal.Signals(abs(child.exitcode)).name)
        finally:
            child.join()

    return wait


def run(work):
    return start(work)()


def _attempt(work):
    signal.alarm(PATIENCE_SECONDS)
    # Thread pools do not survive a fork.
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
    try:
        return Outcome(value=work())
    except HeriError as error:
        return Outcome(refusal=str(error))
    except BaseException:
        return Outcome(crash=traceback.format_exc())


def file_calls(work, kill_at=None):
    """Count the work's calls to the file system from its first new folder on, or die at one."""
    calls = 0

    def watch(_frame, event, function):
        nonlocal calls
        if event == "c_call" and function.__name__ in (FILE_CALLS if calls else {"mkdir"}):
            # Text and streams in memory have methods of these names too.
            if not isinstance(function.__self__, str | bytes | StringIO | BytesIO):
                calls += 1
            if calls == kill_at:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(watch)
    work()
    sys.setprofile(None)
    return calls


def cap(limit, size):
    import resource

    resource.setrlimit(getattr(resource, limit), (size, size))
