"""Graphs that take the driver down, with the faults injected by the test layer."""

import contextlib

import pytest
from serving import (
    OTHER_UID,
    assert_error,
    assert_runs,
    config_file,
    connect_as,
    gatherer,
    inline_run,
    matrix,
    prepare,
    reload,
    send_prepare,
    source,
    transposer,
    wait_until,
)

import armcld
from harness.layer import launches, layer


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


def test_new_graphs_do_not_help_a_user_to_escape(faulty, tmp_path):
    with faulty.connect() as client, connect_as(faulty, OTHER_UID) as raw:
        sound = prepare(raw)
        for rows in (3, 4):
            # A graph that the new worker is still loading would be a suspect too.
            prepare(raw, 3, 8)
            graph = prepare(raw, rows, 8)
            assert raw.call(run=inline_run(sound, matrix())).HasField("result")
            (tmp_path / "abort").touch()
            assert_error(raw.call(run=inline_run(graph, matrix(rows, 8))), "device_lost")
        refusal = raw.call(prepare=source(5, 8))
        assert_error(refusal, "quarantined", f"uid {OTHER_UID} may not load new graphs")
        assert raw.call(run=inline_run(sound, matrix())).HasField("result")
        assert_runs(client.prepare(transposer(5, 8)))
        reload(faulty)
        prepare(raw, 6, 8)


def test_a_build_does_not_help_a_user_to_escape(start_daemon, tmp_path):
    """Either graph may have caused each crash, but both are the same user's."""
    settings = config_file(tmp_path, quarantine_faults=1)
    daemon = start_daemon("--config", settings, env=layer(folder=tmp_path))
    with daemon.connect() as client, connect_as(daemon, OTHER_UID) as raw:
        for rows in range(9, 17):
            graph = prepare(raw, rows, 8)
            (tmp_path / "calls").write_text("")
            (tmp_path / "hold_builds").touch()
            send_prepare(raw, gatherer(rows))
            wait_until(lambda: "held_build" in (tmp_path / "calls").read_text())
            (tmp_path / "abort").touch()
            run = raw.send(run=inline_run(graph, matrix(rows, 8)))
            replies = {reply.id: reply for reply in (raw.final(), raw.final())}
            assert_error(replies[run], "device_lost")
            (tmp_path / "hold_builds").unlink()
        refusal = raw.call(run=inline_run(prepare(raw), matrix()))
        assert_error(refusal, "quarantined", f"uid {OTHER_UID} may not run anything")
        assert_runs(client.prepare(transposer()))


def test_abandoning_a_graph_does_not_help_a_user_to_escape(start_daemon, tmp_path):
    """Each build hangs the worker only after its client has gone."""
    settings = config_file(tmp_path, quarantine_faults=1, build_timeout_ms=300)
    daemon = start_daemon("--config", settings, env=layer(folder=tmp_path))
    with daemon.connect() as client:
        (tmp_path / "hold_builds").touch()
        for faults in (1, 2):
            (tmp_path / "calls").write_text("")
            with connect_as(daemon, OTHER_UID) as raw:
                send_prepare(raw, gatherer(faults))
                wait_until(lambda: "held_build" in (tmp_path / "calls").read_text())
            wait_until(lambda n=faults: client.status()["device"]["worker_restarts"] == n)
        with connect_as(daemon, OTHER_UID) as raw:
            refusal = raw.call(prepare=source())
        assert_error(refusal, "quarantined", f"uid {OTHER_UID} may not load new graphs")


def test_a_graph_that_only_waited_is_not_blamed(start_daemon, tmp_path):
    settings = config_file(tmp_path, quarantine_faults=1, watchdog_ms=1000)
    daemon = start_daemon("--config", settings, env=layer(folder=tmp_path, compute_units=2))
    with daemon.connect() as client, daemon.connect() as other:
        guilty, innocent = client.prepare(transposer(5, 7)), other.prepare(transposer())
        (tmp_path / "trace").touch()
        (tmp_path / "hang").touch()
        runs = [guilty.submit(matrix(5, 7))]
        wait_until(lambda: launches(tmp_path))
        runs.append(innocent.submit(matrix()))
        assert code_of(runs[0].result) == "device_lost"
        with contextlib.suppress(armcld.DeviceLostError):  # on a GPU it has a queue of its own
            runs[1].result()
        assert_runs(innocent)
        assert code_of(guilty.run, matrix(5, 7)) == "quarantined"


def test_a_prepare_that_hung_is_not_tried_again(start_daemon, tmp_path):
    settings = config_file(tmp_path, build_timeout_ms=100)
    with start_daemon("--config", settings, env=layer(fragile_compiler=1)).connect() as client:
        assert code_of(client.prepare, transposer()) == "device_lost"
        assert client.status()["device"]["worker_restarts"] <= 1
