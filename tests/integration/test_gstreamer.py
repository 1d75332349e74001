"""The element armclddetect, under gst-launch-1.0."""

import contextlib
import re
import shutil
import subprocess
import time

import numpy as np
import pytest
from serving import config_file, frozen_worker

import harness
from harness import camera

PLUGINS = harness.BUILD / "client/gstreamer/.libs"
LIVE = "videotestsrc is-live=true ! video/x-raw,width=128,height=64,framerate=100/1"


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    harness.require((PLUGINS / "libgstarmcld.so").exists(), "the GStreamer plug-in")
    harness.require(shutil.which("gst-launch-1.0"), "gst-launch-1.0")
    return tmp_path_factory.mktemp("gstreamer") / "registry"


@pytest.fixture
def launch(registry, tmp_path):
    (tmp_path / "yolo").write_bytes(camera.yolo())
    (tmp_path / "colours").write_bytes(camera.colour_classifier())
    # A build with AddressSanitizer needs its runtime loaded first.
    needed = subprocess.check_output(["ldd", PLUGINS / "libgstarmcld.so"], text=True)
    runtime = re.search(r"\S*/libasan\S*", needed)
    env = {"GST_PLUGIN_PATH": PLUGINS, "GST_REGISTRY": registry}
    env |= {"LD_PRELOAD": runtime[0], "ASAN_OPTIONS": "detect_leaks=0"} if runtime else {}

    @contextlib.contextmanager
    def start(daemon, pipeline, flags="-mv"):
        with subprocess.Popen(
            ["timeout", str(harness.TIMEOUT), "gst-launch-1.0", flags, *pipeline.split()],
            env=harness.environment(env | {"ARMCLD_SOCKET": daemon.socket}),
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            try:
                yield (line.replace("\\", "") for line in process.stdout)
            finally:
                process.terminate()

    return start


def next_with(lines, words):
    return next(line for line in lines if words in line)


def timestamp(line):
    return int(re.search(r"timestamp=\(guint64\)(\d+)", line)[1]) / 1e9


@pytest.mark.parametrize(
    "name",
    [
        "NV12",
        "RGB",
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("I420", "YUY2", "xBGR")),
    ],
)
def test_objects_are_posted_attached_and_drawn(daemon, launch, tmp_path, name):
    # At this width GStreamer pads the rows of all but the last.
    np.pad(camera.scene()[:, 1:-1], ((0, 0), (0, 0), (0, 1))).tofile(tmp_path / "in")
    pipeline = (
        "filesrc location=in ! rawvideoparse format=rgbx width=126 height=64 ! videoconvert ! "
        f"video/x-raw,format={name} ! armclddetect model=yolo classifier=colours draw=true "
        "priority=low ! tee name=t t. ! queue ! fakesink silent=false "
        "t. ! queue ! videoconvert ! video/x-raw,format=RGBx ! filesink location=out"
    )
    with launch(daemon, pipeline) as lines:
        output = list(lines)
    message = next_with(output, "armcld-objects")
    fields = re.findall(r'(?:label|[ ,]y|height)=\(\w+\)"?([^,";]+)', message)
    assert fields == ["men's hat", "17", "32", "red", "ball", "25", "16", "blue"]
    assert next_with(output, "chain").count("GstVideoRegionOfInterestMeta") == 2
    drawn = np.fromfile(tmp_path / "out", np.uint8).reshape(64, 126, 4)[..., :3].astype(int)
    assert drawn[48, 30, 1] > 150, "the box's lower edge is yellow"
    assert np.abs(drawn[36, 30] - (255, 0, 0)).max() < 30


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("", "model is not set"),
        ("model=absent", "cannot read absent"),
        ("model=@absent", "no model"),
    ],
)
def test_mistakes_are_errors(daemon, launch, settings, words):
    pipeline = f"videotestsrc num-buffers=1 ! armclddetect {settings} ! fakesink"
    # Quietly: messages are printed in parts, and an error from another thread may split one.
    with launch(daemon, pipeline, "-q") as lines:
        assert any(line.startswith("ERROR") and words in line for line in lines)


def test_a_live_stream_drops_stale_frames_and_outlives_the_daemon(start_daemon, launch, tmp_path):
    daemon = start_daemon("--config", config_file(tmp_path, f"[models]\nfinder = {tmp_path}/yolo"))
    with launch(
        daemon, f"{LIVE} ! queue ! armclddetect model=@finder name=door ! fakesink"
    ) as lines:
        last = timestamp(next_with(lines, "armcld-objects"))
        with daemon.connect() as client:
            assert "door" in [entry["name"] for entry in client.status()["clients"]]
        with frozen_worker(daemon):
            time.sleep(0.4)
        while (now := timestamp(next_with(lines, "armcld-objects"))) < last + 0.1:
            last = now
        daemon.stop()
        next_with(lines, "WARNING")
        (tmp_path / "yolo").write_bytes(camera.yolo(labels=("new", "newer")))
        daemon.start()
        assert "armcld-objects" in next_with(lines, "newer")
