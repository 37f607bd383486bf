"""Work that is killed, or runs out of disk. HERI_ALL_FAULTS=1 runs the full count."""

import os
import random
import shutil
from functools import partial

import numpy as np
import pytest

from heri_spec.io.atomic import replacing
from heri_spec.published.arrays import save_array
from tests.faults.children import cap, file_calls, needs_linux, rounds, run
from tests.faults.jobs import JOBS, litter, stored
from tests.pipeline.cities import contents

pytestmark = needs_linux

# The pipeline's own tests kill a build on every run.
QUICK = ("download", "conversion", "export hf", "export csv", "review")


class Trial:
    def __init__(self, job, place):
        self.job, self.place, self.work = job, place, partial(job.work, place)
        job.reset(place)
        self.before = job.visible(place)
        # Here and not in a child, so that every later fork has the imports.
        self.work()
        self.after = job.visible(place)
        assert self.after != self.before

    def interrupted(self, work):
        self.job.reset(self.place)
        return run(work)

    def assert_recovers(self, note):
        seen = self.job.visible(self.place)
        for name, content in seen.items():
            assert content in (self.before.get(name), self.after.get(name)), (note, name)
        # Between two renames, what is being replaced waits in the hidden folder.
        kept = set(contents(self.place).values())
        lost = [name for name, old in self.before.items() if name not in seen and old not in kept]
        assert not lost or seen.items() & self.after.items() - self.before.items(), (note, lost)
        again = run(lambda: bool(self.work()))
        assert again.value, (note, again)
        assert self.job.visible(self.place) == self.after, note
        # A kill as the hidden folder is made or removed can leave it there, empty.
        assert not [name for left in litter(self.place) for name in stored(left)], note


@pytest.fixture
def trial(request, tmp_path):
    return Trial(JOBS[request.param](request), tmp_path / "place")


@pytest.mark.parametrize("trial", rounds(QUICK, JOBS), indirect=True)
def test_killed_work_loses_nothing_and_the_next_run_finishes_it(trial, request):
    calls = trial.interrupted(partial(file_calls, trial.work)).result()
    for call in random.Random(request.node.name).sample(range(1, calls), rounds(2, 8)):
        killed = trial.interrupted(partial(file_calls, trial.work, kill_at=call))
        assert killed.crash == "SIGKILL", killed
        trial.assert_recovers(f"killed at call {call} of {calls}")


def test_a_replacement_killed_at_any_call_is_undone_or_done(tmp_path):
    def write(text):
        with replacing(tmp_path / "out") as staged:
            staged.mkdir()
            for name in "ab":
                (staged / name).write_text(text)

    def write_beside_it_later():
        for left in litter(tmp_path):
            os.utime(left, (0, 0))
        with replacing(tmp_path / "other") as staged:
            staged.touch()

    (tmp_path / ".heri-cache/new").mkdir(parents=True)
    write("old")
    endings = set()
    for call in range(1, run(partial(file_calls, partial(write, "new"))).result()):
        write("old")
        assert run(partial(file_calls, partial(write, "new"), call)).crash == "SIGKILL"
        # What its owner deletes after the replacement must stay deleted.
        if is_done := b"new" in contents(tmp_path / "out").values():
            assert contents(tmp_path / "out") == dict.fromkeys("ab", b"new")
            shutil.rmtree(tmp_path / "out")
        write_beside_it_later()
        assert contents(tmp_path / "out") == ({} if is_done else dict.fromkeys("ab", b"old"))
        assert litter(tmp_path) == [tmp_path / ".heri-cache"]
        endings.add(is_done)
    assert endings == {True, False}


def test_an_array_is_never_cut_short_in_silence(tmp_path):
    def save():
        cap("RLIMIT_FSIZE", 5000)
        with replacing(tmp_path / "a.npy") as staged:
            save_array(staged, np.zeros(700))

    assert "File too large" in run(save).refusal
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("trial", rounds([*QUICK, "build"], JOBS), indirect=True)
def test_a_full_disk_is_explained_and_the_next_run_finishes(trial):
    largest = max(len(content) for _, content in trial.after.items() - trial.before.items())

    def with_files_up_to(size):
        cap("RLIMIT_FSIZE", size)
        trial.work()

    for size in rounds([largest - 1], [0, largest // 50, largest // 2, largest - 1]):
        full = trial.interrupted(partial(with_files_up_to, size))
        assert full.refusal, (size, full.crash)
        assert "File too large" in full.refusal or "disk is full" in full.refusal
        assert trial.before.items() <= trial.job.visible(trial.place).items()
        assert not litter(trial.place)
        trial.assert_recovers(f"files of up to {size} bytes")
