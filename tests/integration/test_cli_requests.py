"""armclctl run and validate."""

import json

import numpy as np
import pytest

import armcld
import harness

FILES = [*sorted(harness.SHARED.glob("conformance/*.jsonl")), *harness.SHARED.glob("edge*/*.jsonl")]


def strict(text):
    def refuse(word):
        raise AssertionError(f"{word} is not JSON")

    return [json.loads(line, parse_constant=refuse) for line in text.splitlines()]


def copy(name="copy", **tensor):
    """A request whose output is its input, flat."""
    tensor = {"dtype": "S32", "shape": [3], "data": [1, 2, 3], **tensor}
    return {
        "name": name,
        "op": "reshape",
        "params": {"shape": -1},
        "inputs": {"input": tensor},
        "outputs": {"output": {"dtype": tensor["dtype"]}},
    }


def convolution(**params):
    image = {"dtype": "F32", "shape": [1, 5, 5, 1]}
    return {
        "op": "depthwise_conv2d",
        "params": params,
        "inputs": {"input": image, "weights": {**image, "shape": [1, 3, 3, 1]}},
    }


@pytest.fixture
def ask(armclctl, tmp_path):
    def ask(command, *requests, options=()):
        path = tmp_path / "requests.jsonl"
        path.write_text("".join(json.dumps(request) + "\n" for request in requests))
        done = armclctl(command, path, *options)
        answers = strict(done.stdout)
        assert len(answers) == len(requests), done.stderr
        assert done.returncode == any("error" in answer for answer in answers)
        return answers

    return ask


@pytest.mark.parametrize("path", FILES, ids=[path.stem for path in FILES])
def test_published_cases(armclctl, path):
    cases = harness.load_cases(path)
    for case, verdict in zip(cases, strict(armclctl("validate", path).stdout), strict=True):
        assert (verdict["name"], verdict["valid"]) == (case["name"], case.get("valid", True))
        assert verdict.get("error", {}).get("code") == case.get("reason"), verdict
    if "valid" in cases[0]:
        return
    for case, answer in zip(cases, strict(armclctl("run", path, check=True).stdout), strict=True):
        got = {
            role: np.array(out["data"], armcld.Tensor(out["dtype"]).storage).reshape(out["shape"])
            for role, out in answer["outputs"].items()
        }
        harness.assert_outputs(case, got)


def test_the_exact_form_of_a_line(armclctl):
    line = '{"name":"copy","outputs":{"output":{"dtype":"S32","shape":[3],"data":[1,2,3]}}}\n'
    assert armclctl("run", "-", input=json.dumps(copy())).stdout == line


@pytest.mark.parametrize(
    "save",
    [
        lambda a, b: f"\ufeff{json.dumps(a)}\r\n\r\n  {json.dumps(b)}",
        lambda a, b: json.dumps(a, indent=2) + "\n" + json.dumps(b, indent=2),
        lambda a, b: json.dumps([a, b], indent="\t"),
    ],
)
def test_files_as_people_save_them(armclctl, ask, save):
    requests = copy("é"), copy("b")
    done = armclctl("run", "-", input=save(*requests), encoding="utf-8")
    assert strict(done.stdout) == ask("run", *requests)


def test_utf16_is_named(armclctl, tmp_path):
    (tmp_path / "r.json").write_text(json.dumps(copy()), encoding="utf-16")
    assert "UTF-16" in armclctl("run", tmp_path / "r.json").stderr


def test_it_goes_on_after_broken_json(armclctl):
    good, spread = json.dumps(copy()), json.dumps(copy(), indent=2)
    text = "\n".join([good[:30], "nonsense", good, spread.replace(":", "=", 3), good])
    done = armclctl("run", "-", input=text)
    answers = strict(done.stdout)
    assert ["error" in answer for answer in answers] == [True, True, False, True, False]
    assert "line 4" in answers[3]["error"]["message"]
    assert done.returncode == 1


def test_floats_survive_the_round_trip(ask):
    halves = np.arange(65536, dtype=np.uint16).view(np.float16)
    singles = np.random.default_rng(1).integers(0, 2**32, 4096, np.uint32).view(np.float32)
    singles[:4] = -0.0, np.inf, -np.inf, np.nan
    for dtype, values in (("F16", halves), ("F32", singles)):
        [answer] = ask("run", copy(dtype=dtype, shape=[len(values)], data=values.tolist()))
        got = np.array([float(value) for value in answer["outputs"]["output"]["data"]])
        numbers = ~np.isnan(values)
        assert np.isnan(got[~numbers]).all()
        assert got[numbers].astype(values.dtype).tobytes() == values[numbers].tobytes()


def test_reals_round_to_the_nearest_half(ask):
    values = [0.1, 2049.0, 2051.0, 2047.9, 65519.0, 3e-8, 2.9e-8, 6.1e-5]
    [answer] = ask("run", copy(dtype="F16", shape=[8], data=values))
    assert answer["outputs"]["output"]["data"] == np.array(values, np.float16).tolist()


def test_parameters_in_their_short_forms(ask):
    answers = ask(
        "validate",
        convolution(padding="SAME", activation="ReLU6", dilation=None),
        convolution(padding="valid", stride=[2.0, 2], clamp=[0, float("inf")]),
    )
    shapes = [answer["outputs"]["output"]["shape"] for answer in answers]
    assert shapes == [[1, 5, 5, 1], [1, 2, 2, 1]]


REFUSALS = [
    ({**copy(), "op": "fft"}, "unsupported", "'fft'"),
    (convolution(activation="swish"), "activation", "'swish'"),
    (convolution(strides=[1, 1]), "param", "'strides'"),
    (convolution(stride=[1.5, 1]), "param", "1.5"),
    (convolution(stride=[2**32 + 1, 1]), "param", "4294967297"),
    (convolution(layout=1), "param", "nchw"),
    (convolution(depth_multiplier=[1, 1]), "param", "takes one"),
    ({**copy(), "parameters": {}}, "param", "'parameters'"),
    (copy(zeropoint=1), "param", "'zeropoint'"),
    (copy(dtype="float"), "dtype", "QASYMM8"),
    (copy(dtype="U8", data=[1, 256, 3]), "dtype", "data[1] is 256"),
    (copy(data=[1, 2.5, 3]), "dtype", "data[1] is 2.5"),
    (copy(dtype="F16", data=[1, 2, 7e4]), "dtype", "data[2]"),
    (copy(data=[1, 2]), "input_shape", "2 values"),
    (copy(shape=[2**20, 2**20]), "limit", "input"),
    (copy(data=None, file="none.npy"), "file", "none.npy"),
    (copy(dtype="QASYMM8", scale=float("nan")), "quantization", "'input'"),
    ({"nodes": [{"name": "n", "op": "relu", "inputs": {"input": "x"}}]}, "graph", "node 'n'"),
    ({"nodes": [], "tensors": {"x": {"dtype": "U8"}}, "outputs": {"x": {}}}, "graph", "'x'"),
    ([1], "file", "object"),
]


@pytest.mark.parametrize("command", ["run", "validate"])
def test_refusals_name_the_value(ask, command):
    *answers, last = ask(command, *(request for request, _, _ in REFUSALS), copy())
    for answer, (_, code, words) in zip(answers, REFUSALS, strict=True):
        assert answer["error"]["code"] == code, answer
        assert words in answer["error"]["message"]
        assert answer.get("valid") is (False if command == "validate" else None)
    assert "outputs" in last


def test_only_run_needs_data(ask):
    assert ask("validate", copy(data=None))[0]["valid"]
    assert "no data" in ask("run", copy(data=None))[0]["error"]["message"]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_npy_as_numpy_writes_it(ask, tmp_path, version):
    values = np.arange(24).reshape(2, 3, 4) * 300
    forms = [values.astype("<i4"), values.astype(">i4"), np.asfortranarray(values, ">i4")]
    for index, array in enumerate(forms):
        with (tmp_path / f"{index}.npy").open("wb") as file:
            np.lib.format.write_array(file, array, version=(version, 0))
    for answer in ask("run", *(copy(data=None, shape=None, file=f"{i}.npy") for i in range(3))):
        assert answer["outputs"]["output"]["data"] == values.ravel().tolist()


def test_a_wrong_npy_is_never_cast(ask, tmp_path):
    files = {"float64": np.zeros(3), "uint32": np.zeros(3, "u4"), "[4]": np.zeros(4, "i4")}
    for words, array in files.items():
        np.save(tmp_path / "x.npy", array)
        assert words in ask("run", copy(data=None, file="x.npy"))[0]["error"]["message"]
    (tmp_path / "x.npy").write_bytes((tmp_path / "x.npy").read_bytes()[:-1])
    assert "15 bytes" in ask("run", copy(data=None, file="x.npy"))[0]["error"]["message"]


def test_output_files_stay_in_their_folder_and_apart(ask, tmp_path):
    names = ["../up", "/abs", "a/b", "a_b", "A_B", "a_b", "", None, "..", "x" * 999]
    folder = tmp_path / "new/out"
    requests = [copy(name, data=[i, i, i]) for i, name in enumerate(names)]
    answers = ask("run", *requests, options=("--output-dir", folder))
    paths = [answer["outputs"]["output"].pop("file") for answer in answers]
    assert [np.load(path).tolist() for path in paths] == [[i] * 3 for i in range(len(names))]
    assert sorted(paths) == sorted(map(str, folder.iterdir()))
    assert len({path.lower() for path in paths}) == len(names)
    assert answers[0]["outputs"] == {"output": {"dtype": "S32", "shape": [3]}}


def test_operator_names_in_any_letter_case(ask):
    single = {**copy(), "op": "RESHAPE"}
    node = {"op": "ReShape", "params": {"shape": -1}}
    node |= {"inputs": {"input": "input"}, "outputs": {"output": "output"}}
    graph = {"inputs": single["inputs"], "outputs": single["outputs"], "nodes": [node]}
    for answer in ask("run", single, graph):
        assert answer["outputs"]["output"]["data"] == [1, 2, 3]
