"""Graphs that take the driver down, with the faults injected by the test layer."""

import contextlib

import pytest
from serving import assert_runs, config_file, matrix, reload, transposer, wait_until

import armcld
from harness.layer import layer


def code_of(action, *args):
    with pytest.raises(armcld.Error) as caught:
        action(*args)
    return caught.value.code


@pytest.fixture
def faulty(start_daemon, tmp_path):
    settings = config_file(tmp_path, quarantine_faults=2)
    return start_daemon("--config", settings, env=layer(folder=tmp_path))


def test_a_graph_that_keeps_crashing_is_quarantined_alone(faulty, tmp_path):
    with faulty.connect() as client:
        guilty, innocent = client.prepare(transposer(5, 7)), client.prepare(transposer())
        for _ in range(2):
            # By the end of this, the new worker has both graphs.
            client.prepare(transposer(5, 7)).close()
            assert_runs(innocent)
            (tmp_path / "abort").touch()
            assert code_of(guilty.run, matrix(5, 7)) == "device_lost"
        assert code_of(guilty.run, matrix(5, 7)) == "quarantined"
        assert_runs(innocent)
        guilty.close()
        assert code_of(client.prepare, transposer(5, 7)) == "quarantined"
        assert "is quarantined" in faulty.log()
        reload(faulty)
        assert_runs(client.prepare(transposer(5, 7)))


def test_a_finished_run_clears_the_record(faulty, tmp_path):
    with faulty.connect() as client:
        model = client.prepare(transposer())
        for _ in range(2):
            (tmp_path / "abort").touch()
            assert code_of(model.run, matrix()) == "device_lost"
            assert_runs(model)


@pytest.mark.parametrize(("runs_between", "last"), [(1, "quarantined"), (16, "device_lost")])
def test_scattered_faults_count_unless_many_runs_lie_between(faulty, tmp_path, runs_between, last):
    with faulty.connect() as client:
        model = client.prepare(transposer())
        codes = []
        for number in range(9):
            for _ in range(runs_between if number < 8 or last == "device_lost" else 0):
                assert_runs(model)
            (tmp_path / "abort").touch()
            codes.append(code_of(model.run, matrix()))
        assert codes == ["device_lost"] * 8 + [last]


def test_a_quarantine_ends(faulty, tmp_path):
    def runs():
        with contextlib.suppress(armcld.DeviceError):
            return model.run(matrix())

    with faulty.connect() as client:
        model = client.prepare(transposer())
        config_file(tmp_path, quarantine_faults=1, quarantine_ms=300)
        reload(faulty)
        (tmp_path / "abort").touch()
        assert code_of(model.run, matrix()) == "device_lost"
        assert "is quarantined" in faulty.log()
        wait_until(runs)


def test_a_hang_counts_as_a_fault(faulty, tmp_path):
    with faulty.connect() as client:
        model = client.prepare(transposer())
        assert_runs(model)
        config_file(tmp_path, quarantine_faults=1, watchdog_ms=500)
        reload(faulty)
        (tmp_path / "hang").touch()
        with pytest.raises(armcld.DeviceLostError, match=r"a dispatch outlasted.*watchdog_ms"):
            model.run(matrix())
        assert code_of(model.run, matrix()) == "quarantined"


def test_a_build_that_hangs_counts_as_a_fault(start_daemon, tmp_path):
    """The layer's builds take 500 ms and more."""
    settings = config_file(tmp_path, quarantine_faults=1, build_timeout_ms=100)
    daemon = start_daemon("--config", settings, env=layer(fragile_compiler=1))
    with daemon.connect() as client:
        assert code_of(client.prepare, transposer()) == "quarantined"
    assert "a build outlasted the limit build_timeout_ms = 100" in daemon.log()
