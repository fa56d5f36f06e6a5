"""Kills, damage and hostile files, against the command as users run it."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

import manifold_jax as mj
from manifold_jax.cli import main
from manifold_jax.folders import locked
from manifold_jax.store import checkpoint

FIXTURES = Path(__file__).parent / "fixtures"
SIGNAL_AT_RENAME = """
import os, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
name, number = sys.argv.pop(1), int(sys.argv.pop(1))
def hook(event, paths):
    if event == "os.rename" and str(paths[1]).endswith(name):
        os.kill(os.getpid(), number)
sys.addaudithook(hook)
from manifold_jax.cli import main
sys.exit(main())
"""


@pytest.fixture(scope="module")
def home(data, tmp_path_factory):
    """Vectors, a cache, and in `whole` the run that `command` makes when nothing goes wrong."""
    home = tmp_path_factory.mktemp("a home")
    np.savez(home / "rows.npz", x=data.test.x, labels=data.test.labels, label_names=data.label_names)
    assert command(home, "whole").returncode == 0
    return home


def environment(home):
    return os.environ | {"MANIFOLD_JAX_CACHE": str(home / "cache"), "HF_HUB_OFFLINE": "1"}


def command(home, out, name="nothing", signal=0, first=""):
    arguments = ["train", "--data", "rows.npz", "--plant", "a=sphere", "--steps", "100", "--batch-size", "16"]
    return subprocess.run(
        [sys.executable, "-c", first + SIGNAL_AT_RENAME, name, str(int(signal)), *arguments, "--out", out],
        env=environment(home),
        cwd=home,
        capture_output=True,
        text=True,
    )


def check_finishes(home, out, first=""):
    done = command(home, out, first=first)
    assert done.returncode == 0 and "compilation cache" not in done.stderr, done.stderr
    for name in "metrics.csv", "audit.json", "report.html":
        assert (home / out / name).read_bytes() == (home / "whole" / name).read_bytes()


def check_one_message(done, status, message):
    assert done.returncode == status and message in done.stderr.splitlines()[-1], done.stderr
    assert "Traceback" not in done.stderr


def test_a_run_killed_in_each_kind_of_save_resumes_to_the_same_result(home):
    for name in "run.json", "validation.npz", "sealed", "metrics.csv":
        assert command(home, "killed", name, signal.SIGKILL).returncode == -signal.SIGKILL
        assert not list((home / "killed").rglob(name))
    check_finishes(home, "killed")


def test_ctrl_c_prints_no_traceback(home):
    check_one_message(command(home, "stopped", "test.npz", signal.SIGINT), 130, "Interrupted")


def test_ctrl_c_is_not_lost_in_a_callback_of_the_garbage_collector(home):
    first = "import gc, signal, sys\n"
    first += "gc.callbacks.append(lambda *_: 'jax' in sys.modules and signal.raise_signal(signal.SIGINT))"
    check_one_message(command(home, "whole", first=first), 130, "Interrupted")


def test_a_closed_pipe_is_not_a_failed_audit(home):
    read, write = os.pipe()
    os.close(read)
    arguments = [sys.executable, "-m", "manifold_jax", "audit", home / "whole"]
    done = subprocess.run(arguments, env=environment(home), stdout=write, stderr=subprocess.PIPE)
    os.close(write)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_full_disk_gives_one_message_and_loses_nothing(home):
    shutil.copytree(home / "whole", home / "full", ignore=shutil.ignore_patterns("stages", "*.html", "*.csv", "audit*"))
    done = command(home, "full", first="import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))")
    check_one_message(done, 2, "free disk space")
    check_finishes(home, "full")


def test_a_second_command_compiles_nothing_and_a_truncated_program_heals(home):
    def entries():
        return {path.name: path.stat().st_size for path in (home / "cache" / "compiled").iterdir()}

    before = entries()
    damaged = home / "cache" / "compiled" / next(name for name in before if name.startswith("jit__params"))
    os.truncate(damaged, 10)
    check_finishes(home, "second")
    assert entries().keys() <= before.keys() and damaged.stat().st_size > 10


def test_a_read_only_run_can_be_read_and_a_write_gives_one_message(home, tmp_path):
    shelf = tmp_path / "shelf"
    shutil.copytree(home / "whole", shelf / "run")
    shutil.copytree(home / "cache", shelf / "cache")
    for path in shelf, *shelf.rglob("*"):
        path.chmod(path.stat().st_mode & ~0o222)

    def export(out):
        bound = ["setpriv", "--bounding-set", "-dac_override"] * (os.geteuid() == 0)  # permissions do not bind root
        arguments = [*bound, sys.executable, "-m", "manifold_jax", "export", shelf / "run", "--out", out]
        return subprocess.run(arguments, env=environment(shelf), capture_output=True, text=True)

    done = export(tmp_path / "out")
    assert done.returncode == 0 and len(done.stderr.splitlines()) == 1 and "its audit" in done.stderr
    check_one_message(export(shelf / "out"), 2, "its permissions")


def test_any_local_path_holds_a_run(home, tmp_path):
    out = "link/../Thesis [2026]/back\\slash/*?/try[1]"
    (tmp_path / "far" / "away").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "far" / "away")
    check_finishes(home, tmp_path / out)
    assert mj.load(tmp_path / out).seeds == (0,)


def test_a_url_is_refused_before_any_work(home):
    check_one_message(command(home, "gs://bucket/run"), 2, "Give a local path")
    assert not (home / "gs:").exists()


def test_double_precision_changes_nothing(home):
    check_finishes(home, "double", first="import os; os.environ['JAX_ENABLE_X64'] = '1'")


def test_weights_that_do_not_read_back_are_not_called_saved(data, tmp_path, monkeypatch):
    read = checkpoint._read
    monkeypatch.setattr(checkpoint, "_read", lambda path: jax.tree.map(lambda a: a + 1, read(path)))
    with pytest.raises(OSError, match="read back"):
        mj.train(data, {"a": "sphere"}, tmp_path, recipe="base", steps=1)
    assert not (tmp_path / "stages" / "base").exists()


def test_a_second_writer_is_refused(home):
    with locked(home / "busy"):
        check_one_message(command(home, "busy"), 2, "Another command is writing")


@pytest.mark.parametrize(
    "pattern", ["stages/sealed/**/d/*", "stages/sealed/_METADATA", "data/test.npz", "run.json", "*.csv"]
)
def test_a_truncated_file_is_named(home, tmp_path, capsys, pattern):
    copy = shutil.copytree(home / "whole", tmp_path / "run")
    for path in copy.glob(pattern):
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2].rstrip())
    assert main(["report", str(copy)]) == 2
    assert "missing or damaged" in capsys.readouterr().err


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_nothing_is_unpickled(ladder_folder, tmp_path):
    run, sprung = shutil.copytree(ladder_folder, tmp_path / "run"), tmp_path / "sprung"
    mj.challenge.make(run, tmp_path / "challenge")
    trap, path = np.array([Trap(sprung)]), run / "data" / "train.npz"
    np.savez(path, x=trap, labels=trap, label_names=trap, basis=trap)
    np.save(tmp_path / "points.npy", trap)
    for read in (
        lambda: mj.load_splits(run),
        lambda: mj.load_data(path),
        lambda: mj.challenge.score(tmp_path / "challenge", path),
        lambda: mj.parse_geometry(str(tmp_path / "points.npy")),
    ):
        with pytest.raises(mj.ManifoldError):
            read()
    assert not sprung.exists()
    np.load(path, allow_pickle=True)["x"]
    assert sprung.exists()


@pytest.mark.parametrize("folder", sorted(FIXTURES.glob("format-*")), ids=lambda folder: folder.name)
def test_a_run_in_each_released_format_opens_whole(folder, tmp_path):
    run, data, expected = mj.load(folder), mj.load_splits(folder), np.load(folder / "expected.npz")
    x = mj.embed_for(folder, data.test.texts[:8]) if run.settings.pretrained else data.test.x
    np.testing.assert_allclose(run.tail(run.hidden(x), x), expected["logits"], atol=1e-3)
    radii = [run.geometry(name).locate(run.code(x, name))[1] for name in run.features]
    np.testing.assert_allclose(radii, expected["radii"], atol=1e-3)
    assert "The audit" in mj.write_report(shutil.copytree(folder, tmp_path / "run")).read_text()
