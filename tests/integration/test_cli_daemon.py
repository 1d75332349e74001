"""armclctl's options, and its commands that start, measure and watch a daemon."""

import json
import os
import re
import signal
import subprocess
import time

import pytest

import harness
from harness.samples import mirror_graph, ramp, relu_model

GEMM = {
    "name": "gemm",
    "op": "gemm_lowp",
    "inputs": {
        "a": {"dtype": "QASYMM8", "shape": [8, 16]},
        "b": {"dtype": "QASYMM8", "shape": [16, 8]},
    },
    "outputs": {"output": {"dtype": "S32"}},
}


@pytest.fixture
def model(tmp_path):
    (tmp_path / "m.tflite").write_bytes(relu_model([1, 64]))
    return tmp_path / "m.tflite"


def test_help_and_version(armclctl):
    assert re.fullmatch(r"armclctl \d+\.\d+\.\d+\n", armclctl("--version", check=True).stdout)
    assert "validate FILE" in armclctl("--help", check=True).stdout
    text = armclctl("bench", "--help", check=True).stdout
    assert "--rate" in text
    assert "--labels" not in text


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "give a command"),
        ("fly", "'fly'"),
        ("run", "FILE"),
        ("status --rate 3", "--rate"),
        ("bench x --runs 0", "'0'"),
        ("bench x --priority urgent", "'urgent'"),
        ("infer m x --precision f8", "f32 or f16"),
        ("infer m x --std 1,0,1", "--std"),
        ("status --private --socket x", "not both"),
    ],
)
def test_mistakes_exit_with_2(armclctl, line, words):
    done = armclctl(*line.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr


def test_bench_a_request_without_data(armclctl, client):
    status = client.status()
    done = armclctl("bench", "-", "--runs", 5, "--json", input=json.dumps(GEMM), check=True)
    report = json.loads(done.stdout)
    assert (report["runs"], report["failed_runs"]) == (5, 0)
    assert 0 < report["device_us"] < report["p50_us"] <= report["p99_us"]
    assert report["device"] == status["device"]["name"]
    assert armclctl("bench", "-", "--variant", "nil", input=json.dumps(GEMM)).returncode == 1


def test_bench_a_model_with_paced_clients(armclctl, client, model):
    before = client.status()["runs"]
    options = "--runs", 4, "--clients", 3, "--rate", 50, "--priority", "low", "--profile"
    report = json.loads(armclctl("bench", model, "--json", *options, check=True).stdout)
    assert (report["runs"], report["clients"], report["priority"]) == (12, 3, "low")
    assert client.status()["runs"] >= before + 12
    assert report["throughput_per_s"] <= 150
    assert len(report["profile"]) == report["dispatches"] == 1
    assert "p99" in armclctl("bench", model, "--runs", 2, "--inline", check=True).stdout


@pytest.mark.slow
def test_bench_goes_on_after_a_lost_device(start_daemon, model):
    own = start_daemon()
    command = [harness.BUILD / "client/armclctl", "--socket", own.socket, "bench", model]
    command += ["--json", "--runs", "200", "--rate", "100"]
    with own.connect() as client, subprocess.Popen(command, stdout=subprocess.PIPE) as bench:
        while client.status()["runs"] < 5:
            assert bench.poll() is None
        worker = client.status()["device"]["worker_pid"]
        os.kill(worker, signal.SIGSTOP)
        time.sleep(0.5)
        os.kill(worker, signal.SIGKILL)
        report = json.loads(bench.communicate(timeout=harness.TIMEOUT)[0])
    assert (bench.returncode, report["runs"], report["failed_runs"]) == (0, 200, 1)


def test_status_top_and_metrics_show_a_client(armclctl, client):
    with client.prepare(mirror_graph([4])) as mirror:
        mirror.run(ramp([4]))
        status = json.loads(armclctl("status", "--json", check=True).stdout)
        texts = [armclctl("status").stdout, armclctl("top", "--count=1", "--interval=0.01").stdout]
        metrics = armclctl("metrics", check=True).stdout
    assert status["programs_compiled"] == client.status()["programs_compiled"]
    [mine] = [c for c in status["clients"] if c["pid"] == os.getpid() and c["runs"]]
    assert (mine["runs"], mine["priority"]) == (1, "normal")
    for text in texts:
        assert status["device"]["name"] in text
        assert re.search(rf"^ *{os.getpid()} ", text, re.MULTILINE)

    samples = [line for line in metrics.splitlines() if not line.startswith("#")]
    label = r'\w+="([^"\\]|\\.)*"'
    for sample in samples:
        assert re.fullmatch(rf"armcld_\w+(\{{{label}(,{label})*\}})? [\d.]+", sample)
    assert len({sample.rpartition(" ")[0] for sample in samples}) == len(samples)
    assert re.search(rf'runs_total\{{connection="{mine["connection"]}".*\}} 1\n', metrics)


def test_a_private_daemon_leaves_only_its_cache(armclctl, tmp_path):
    (tmp_path / "run").mkdir()
    env = {"XDG_RUNTIME_DIR": tmp_path / "run", "XDG_CACHE_HOME": tmp_path, "ARMCLD_SOCKET": None}
    status = json.loads(armclctl("status", "--private", "--json", env=env, check=True).stdout)
    assert status["device"]["up"]
    assert status["cache"]["directory"] == str(tmp_path / "armcld")
    assert not list((tmp_path / "run").iterdir())
    with pytest.raises(ProcessLookupError):
        os.kill(status["pid"], 0)


def test_doctor_says_how_to_mend(armclctl, tmp_path):
    env = {"OCL_ICD_VENDORS": tmp_path, "OCL_ICD_FILENAMES": None}
    done = armclctl("doctor", "--socket", tmp_path / "none", env=env)
    assert done.returncode == 1
    assert "systemctl start" in done.stdout
    assert "pocl-opencl-icd" in done.stdout
    done = armclctl("doctor", "--private", "--cache-dir", tmp_path, env=env)
    assert re.search("FAIL +socket +the private daemon", done.stdout)


@pytest.mark.slow
def test_doctor_passes_a_sound_installation(armclctl):
    done = armclctl("doctor")
    assert done.returncode == 0, done.stdout
    assert re.search(r"ok +self-test +(\d+) of \1 ", done.stdout)


@pytest.mark.slow
def test_a_report_names_nobody(armclctl, model, tmp_path):
    done = armclctl("report", model)
    assert done.returncode == 0, done.stderr
    assert re.search(r"(?m)^(\d+) of \1 variants give the known answers", done.stdout)
    rows = re.findall(r"(?m)^\| (.*?) \| \d+ \| [1-9]\d* \| \d+ \|.* \|$", done.stdout)
    assert (len(rows), rows[-1]) == (9, "Model 1")
    failed = armclctl("report", tmp_path / "secret.tflite")
    assert (failed.returncode, failed.stdout.splitlines()[-1]) == (1, "| Model 1 | | | | `file` |")
    assert "secret" in failed.stderr
    assert not re.search("/|secret|tflite", done.stdout + failed.stdout)
