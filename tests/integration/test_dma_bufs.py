"""Frames in real dma-bufs, from the kernel's vgem and vivid. The release check's guest has both."""

import fcntl
import mmap
import os
import struct
import subprocess
import time

import numpy as np
import pytest
from serving import assert_error, config_file, descriptor_count, span, wait_until

import armcld
import harness
from harness import camera
from harness.layer import layer

pytestmark = pytest.mark.skipif(
    not os.environ.get("ARMCLD_TEST_DMA_BUFS"), reason="./bootstrap release-check dmabuf runs them"
)

CREATE_DUMB, HANDLE_TO_FD = 0xC02064B2, 0xC00C642D
FENCE_ATTACH, FENCE_SIGNAL, FENCE_WRITE = 0xC0106441, 0x40086442, 1
PAGE = 4096
MODEL = camera.mirror((1, 32, 32, 1), np.uint8).serialize()
PIPELINE = {"pixel_format": "grey", "width": 32, "height": 32, "strides": 64, "frame_bytes": PAGE}


def call(device, request, layout, *fields):
    return struct.unpack(layout, fcntl.ioctl(device, request, struct.pack(layout, *fields)))


class Buffer:
    """Memory of vgem's, with a view through which the test writes it."""

    def __init__(self, size=PAGE):
        self.device = os.open("/dev/dri/card0", os.O_RDWR)
        self.handle = call(self.device, CREATE_DUMB, "6IQ", size // 256, 64, 32, 0, 0, 0, 0)[4]
        self.descriptor = call(self.device, HANDLE_TO_FD, "IIi", self.handle, os.O_RDWR, 0)[2]
        self.pixels = np.frombuffer(mmap.mmap(self.descriptor, size), np.uint8).reshape(-1, 64)


def test_frames_are_read_in_place(client):
    buffer = Buffer()
    frame = client.dma_buf_array(buffer.descriptor)
    assert client.status()["device"]["dma_buf"] == "mapped"
    with client.prepare(MODEL, pipeline=PIPELINE) as model:
        for seed in range(6):
            buffer.pixels[:] = np.random.default_rng(seed).integers(0, 256, (64, 64))
            assert (model.run(frame)[0][0, ..., 0] == buffer.pixels[:32, :32]).all()


@pytest.mark.parametrize("extension", ["cl_arm_import_memory", "cl_khr_external_memory"])
def test_frames_are_imported_where_the_driver_can(start_daemon, tmp_path, extension):
    # This frame is too large to be mapped, so a copy shows as a transfer.
    size = 128 * PAGE
    daemon = start_daemon(env=layer(extensions=f"{extension}_dma_buf", folder=tmp_path))
    calls, buffer = tmp_path / "calls", Buffer(size)

    def calls_of(frame, value):
        calls.write_text("")
        buffer.pixels[:] = value
        assert (model.run(frame)[0] == frame[0]).all()
        return calls.read_text().split()

    with daemon.connect() as client:
        model = client.prepare(MODEL, pipeline=PIPELINE | {"frame_bytes": size - PAGE})
        model.run(np.zeros(size - PAGE, np.uint8))
        worker = client.status()["device"]["worker_pid"]
        before = descriptor_count(worker)
        frame = client.dma_buf_array(buffer.descriptor)
        wait_until(lambda: "write" not in calls_of(frame[:-PAGE], 3))
        made = calls_of(frame[:-PAGE], 4)
        assert made.count("acquire") == made.count("release") >= ("khr" in extension)
        assert client.status()["device"]["dma_buf"] == "imported"
        assert "write" in calls_of(frame[PAGE:], 5), "one that starts further in is copied"
        assert "write" in calls_of(np.full(size - PAGE, 6, np.uint8), 0)

        (tmp_path / "no_imports").touch()
        refused = client.dma_buf_array(buffer.descriptor)
        assert "write" in calls_of(refused[:-PAGE], 7)
        wait_until(lambda: client.status()["device"]["dma_buf"] == "mapped")
    wait_until(lambda: descriptor_count(worker) <= before)
    assert "cannot import a dma-buf" in daemon.log()


def test_a_run_waits_for_the_writer_and_holds_up_no_other(client):
    buffer = Buffer()
    frame = client.dma_buf_array(buffer.descriptor)
    with client.prepare(MODEL, pipeline=PIPELINE) as model:
        model.run(frame)
        fence = call(buffer.device, FENCE_ATTACH, "4I", buffer.handle, FENCE_WRITE, 0, 0)[2]
        waiting, dropped = model.submit(frame), model.submit(frame)
        dropped.cancel()
        assert (model.run(np.full(PAGE, 7, np.uint8))[0] == 7).all()
        time.sleep(0.2)
        assert not waiting.done()
        buffer.pixels[:] = 9
        call(buffer.device, FENCE_SIGNAL, "2I", fence, 0)
        assert (waiting.result()[0] == 9).all()
        with pytest.raises(armcld.CancelledError):
            dropped.result()


def test_it_holds_only_inputs_and_is_charged(start_daemon, tmp_path):
    daemon = start_daemon("--config", config_file(tmp_path, region_bytes_per_user=PAGE))
    with daemon.raw() as raw:
        raw.call(status={})
        before = descriptor_count(daemon.pid)
        region = raw.call(register_region={}, fds=[Buffer().descriptor]).region
        assert (region.size, region.read_only) == (PAGE, True)
        refusal = raw.call(register_region={}, fds=[Buffer().descriptor])
        assert_error(refusal, "limit", "region_bytes_per_user")
        assert_error(raw.call(validate={"payload": span(region.handle, 0, 8)}), "region", "dma-buf")
        raw.call(release={"handle": region.handle})
        wait_until(lambda: descriptor_count(daemon.pid) == before)


def test_gstreamer_passes_a_cameras_buffers_on(daemon, tmp_path):
    """v4l2src exports them read-only."""
    (tmp_path / "yolo").write_bytes(camera.yolo())
    pipeline = (
        "v4l2src io-mode=dmabuf ! video/x-raw,format=NV12,width=640,height=360 ! "
        "armclddetect model=yolo max-lateness=100000 name=camera ! fakesink"
    )
    env = {"GST_PLUGIN_PATH": harness.BUILD / "client/gstreamer/.libs"}
    with subprocess.Popen(
        ["gst-launch-1.0", "-m", *pipeline.split()],
        env=harness.environment(env | {"ARMCLD_SOCKET": daemon.socket}),
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            messages = (line for line in process.stdout if "armcld-objects" in line)
            assert all("ball" in next(messages) for _ in range(20))
            held = [
                os.readlink(f"/proc/{daemon.pid}/fd/{fd}")
                for fd in os.listdir(f"/proc/{daemon.pid}/fd")
            ]
            assert 1 < sum("dmabuf" in name for name in held) < 20
        finally:
            process.terminate()
