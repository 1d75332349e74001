"""The kinds of JPEG and PNG that armclctl reads, and those that it refuses."""

import struct
import zlib

import numpy as np
import pytest

from harness.tflite_writer import Model

BLOCKS = np.array([[10, 60, 110], [160, 210, 250]])
GREY = np.kron(BLOCKS, np.ones((8, 8), int))[..., None]


def segment(marker, data):
    return struct.pack(">BBH", 0xFF, marker, len(data) + 2) + data


def jpeg(planes, first=b"", tables=True, progressive=False, size=None):
    """Each value of `planes` fills an 8x8 block. The codes are the standard's for luminance."""
    codes = ["00", "010", "011", "100", "101", "110", *("1" * n + "0" for n in range(3, 9))]
    count, rows, columns = np.shape(planes)
    levels = np.reshape(planes, (count, -1)).T - 128
    bits = ""
    for step in np.diff(levels, axis=0, prepend=0).ravel().tolist():
        length = abs(step).bit_length()
        bits += codes[length] + (f"{(step - (step < 0)) % 2**length:0{length}b}" if step else "")
        bits += "" if progressive else "1010"
    bits += "1" * (-len(bits) % 8)
    data = int(bits, 2).to_bytes(len(bits) // 8, "big").replace(b"\xff", b"\xff\0")
    ids = range(1, count + 1)
    frame = struct.pack(">BHHB", 8, *(size or (8 * rows, 8 * columns)), count)
    frame += b"".join(bytes([i, 0x11, 0]) for i in ids)
    huffman = bytes([0, 0, 1, 5, *[1] * 6, *[0] * 7, *range(12)])
    huffman += bytes([0x10, 0, 0, 0, 11, *[0] * 12, *range(1, 11), 0])
    scan = bytes([count, *(n for i in ids for n in (i, 0)), 0, 0 if progressive else 63, 0])
    parts = [b"\xff\xd8", first, segment(0xDB, bytes([0, *[8] * 64]))]
    parts += [segment(0xC2 if progressive else 0xC0, frame), segment(0xC4, huffman) * tables]
    return b"".join([*parts, segment(0xDA, scan), data, b"\xff\xd9"])


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png(rows, size, depth=8, colour=0, interlace=0, before=b"", after=b""):
    header = chunk(b"IHDR", struct.pack(">2I5B", *size, depth, colour, 0, 0, interlace))
    pixels = chunk(b"IDAT", zlib.compress(b"".join(b"\0" + bytes(row) for row in rows)))
    return b"\x89PNG\r\n\x1a\n" + header + before + pixels + after + chunk(b"IEND", b"")


def grey_png(**chunks):
    return png(GREY.astype(np.uint8), (24, 16), **chunks)


def exif(orientation, order=">"):
    fields = struct.pack(order + "HIHHHIHHI", 42, 8, 1, 0x112, 3, 1, orientation, 0, 0)
    return (b"MM" if order == ">" else b"II") + fields


@pytest.fixture
def infer(armclctl, tmp_path):
    def infer(photo, height=16, width=24):
        model, shape = Model(), [1, height, width, 3]
        ends = [add(shape, np.uint8) for add in (model.input, model.output)]
        model.operator("RESHAPE", ends[:1], ends[1:], new_shape=shape)
        (tmp_path / "m.tflite").write_bytes(model.serialize())
        (tmp_path / "photo").write_bytes(photo)
        return armclctl("infer", "m.tflite", "photo", "--output-dir", ".", cwd=tmp_path)

    return infer


@pytest.fixture
def reads_as(infer, tmp_path):
    def reads_as(photo, expected):
        done = infer(photo, *np.shape(expected)[:2])
        assert (done.returncode, done.stderr) == (0, "")
        return (np.load(tmp_path / "output_0.npy")[0] == expected).all()

    return reads_as


def test_a_webcam_frame(reads_as):
    frame = jpeg([BLOCKS], tables=False)
    assert reads_as(frame, GREY)
    assert reads_as(frame[:-2], GREY)
    assert reads_as(frame.replace(b"\xff\xda", b"\0\0\xff\xda") + bytes(99), GREY)


def test_kinds_of_jpeg(reads_as):
    def flat(*values, **options):
        return jpeg(np.reshape(values, (-1, 1, 1)), **options)

    assert reads_as(flat(100, 128, 178), np.full((8, 8, 3), [170, 64, 100]))
    assert reads_as(flat(77, progressive=True), np.full((8, 8, 3), 77))
    adobe = segment(0xEE, b"Adobe" + bytes([0, 100, 0, 0, 0, 0, 0]))
    assert reads_as(flat(255, 100, 0, 51, first=adobe), np.full((8, 8, 3), [51, 20, 0]))


def test_kinds_of_png(reads_as):
    assert reads_as(png([[0b01000000]], (2, 1), depth=1), [[[0], [255]]])
    assert reads_as(png([[1, 2, 200, 9]], (2, 1), depth=16), [[[1], [200]]])
    assert reads_as(png([[7, 255, 7, 0]], (2, 1), colour=4), [[[7], [255]]])
    assert reads_as(png([[1], [2], [3, 4]], (2, 2), interlace=1), [[[1], [2]], [[3], [4]]])
    palette = chunk(b"PLTE", bytes(range(6))) + chunk(b"tRNS", b"\0")
    assert reads_as(png([[0, 1]], (2, 1), colour=3, before=palette), [[[255] * 3, [3, 4, 5]]])
    assert reads_as(grey_png(before=chunk(b"gAMA", struct.pack(">I", 100000))), GREY)


def test_every_orientation(reads_as):
    turned = GREY.transpose(1, 0, 2)
    upright = [GREY, GREY[:, ::-1], GREY[::-1, ::-1], GREY[::-1]]
    upright += [turned, turned[:, ::-1], turned[::-1, ::-1], turned[::-1], GREY]
    for orientation, expected in enumerate(upright, start=1):
        assert reads_as(jpeg([BLOCKS], segment(0xE1, b"Exif\0\0" + exif(orientation))), expected)


def exif_text(tag):
    digits = (b"Exif\0\0" + tag).hex()
    return f"\nexif\n{len(digits) // 2:8}\n{digits[:36]}\n{digits[36:]}\n".encode()


def test_orientation_wherever_it_is_stored(reads_as):
    tag, expected = exif(6, "<"), np.rot90(GREY, -1)
    others = segment(0xFE, b"a comment"), segment(0xE1, b"<xmp/>"), segment(0xE2, bytes(65000)) * 3
    for other in others:
        assert reads_as(jpeg([BLOCKS], other + segment(0xE1, b"Exif\0\0" + tag)), expected)
    assert reads_as(grey_png(before=chunk(b"eXIf", tag)), expected)
    assert reads_as(grey_png(after=chunk(b"eXIf", tag)), expected)
    assert reads_as(grey_png(before=chunk(b"eXIf", b"Exif\0\0" + tag)), expected)
    text = b"Raw profile type exif\0\0" + zlib.compress(exif_text(tag))
    assert reads_as(grey_png(before=chunk(b"zTXt", text)), expected)
    comments = chunk(b"tEXt", b"Comment\0a") * 99
    assert reads_as(grey_png(before=comments, after=chunk(b"eXIf", tag)), expected)


REFUSED = {
    "cut JPEG": (jpeg([BLOCKS])[:-6], "cannot be decoded"),
    "cut progressive JPEG": (jpeg([BLOCKS], progressive=True)[:-2], "cannot be decoded"),
    "JPEG with few blocks": (jpeg([BLOCKS], size=(4000, 4000)), "cannot be decoded"),
    "JPEG with no picture": (b"\xff\xd8\xff", "cannot be decoded"),
    "huge JPEG": (jpeg([BLOCKS], size=(60000, 50000)), "it is 50000x60000; the limits"),
    "cut PNG": (grey_png()[:-20], "cut short"),
    "PNG with few rows": (png([[1]], (1, 9)), "cannot be decoded"),
    "PNG with an unknown need": (grey_png(before=chunk(b"NEWS", b"1")), "NEWS"),
    "huge PNG": (png([[1]], (2000000, 1)), "it is 2000000x1; the limits"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_damaged_and_huge_photos_are_refused(infer, kind):
    photo, cause = REFUSED[kind]
    done = infer(photo)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr
