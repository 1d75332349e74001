"""A 1080p NV12 frame, SSD, and MobileNetV2 on its best objects: one request against OpenCV and
separate requests. It also compares the conversion with OpenCV's. Needs opencv-python-headless.

    python3 tests/bench/cameras.py [--objects 6] [--frames 100]
"""

import argparse
import sys
import time
from pathlib import Path

import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[2] / "client/python"))
sys.path.insert(0, str(Path(__file__).parents[1]))

import harness
from harness.camera import mirror

MODELS = harness.SHARED / "models"
SSD = MODELS / "ssd_mobilenet_v1_300_uint8/model.tflite"
MOBILENET = MODELS / "mobilenet_v2_1.0_224_int8/model.tflite"
WIDTH, HEIGHT = 1920, 1080


def nv12_of(name):
    photo = cv2.resize(cv2.imread(str(MODELS / "images" / name)), (WIDTH, HEIGHT))
    planes = cv2.cvtColor(photo, cv2.COLOR_BGR2YUV_I420)
    chroma = planes[HEIGHT:].reshape(2, -1).T.reshape(-1, WIDTH)
    return np.vstack([planes[:HEIGHT], chroma])


def compare_conversion(client):
    pipeline = {"pixel_format": "nv12", "width": WIDTH, "height": HEIGHT}
    with client.prepare(mirror((1, 300, 300, 3), np.uint8).serialize(), pipeline=pipeline) as model:
        for photo in sorted((MODELS / "images").iterdir()):
            frame = nv12_of(photo.name)
            rgb = cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12)
            theirs = cv2.resize(rgb, (300, 300), interpolation=cv2.INTER_AREA)
            error = np.abs(model.run(frame.ravel())[0][0].astype(int) - theirs)
            print(f"{photo.name}: {error.mean():.2f} levels from OpenCV on average")


def separate_requests(client, frame, objects):
    ssd, mobilenet = client.load_model(SSD), client.load_model(MOBILENET)
    small, crop = (client.shared_array(it.inputs[0].shape, np.uint8) for it in (ssd, mobilenet))

    def step():
        rgb = cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12)
        cv2.resize(rgb, (300, 300), small[0])
        boxes = np.clip(ssd.run(small)[0][0, :objects], 0, 1) * ([HEIGHT, WIDTH] * 2)
        for top, left, bottom, right in np.rint(boxes).astype(int):
            cv2.resize(rgb[top:bottom, left:right], (224, 224), crop[0])
            mobilenet.run(crop)[0].argmax()

    return step


def one_request(client, frame, **options):
    detector = client.load_detector(SSD, WIDTH, HEIGHT, "nv12", classifier=MOBILENET, **options)
    return lambda: detector.detect(frame)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, default=6)
    parser.add_argument("--frames", type=int, default=100)
    options = parser.parse_args()
    with harness.Daemon() as daemon, daemon.connect() as client:
        compare_conversion(client)
        print(client.status()["device"]["name"])
        frame = client.shared_array((HEIGHT * 3 // 2, WIDTH), np.uint8)
        frame[:] = nv12_of("coffee.jpg")
        most = {"max_classified": options.objects}
        steps = {
            "OpenCV and separate requests": separate_requests(client, frame, options.objects),
            "one request": one_request(client, frame, score_threshold=0, **most),
            "one request, no object": one_request(client, frame, score_threshold=1, **most),
        }
        times = {name: [] for name in steps}
        for _ in range(options.frames):
            for name, step in steps.items():
                start = time.perf_counter(), time.process_time()
                step()
                times[name].append((time.perf_counter() - start[0], time.process_time() - start[1]))
        for name, samples in times.items():
            wall, cpu = np.median(samples, 0) * 1000
            print(f"{name:30}{wall:8.2f} ms a frame,{cpu:7.2f} ms of the client's CPU")


if __name__ == "__main__":
    main()
