"""Writes seeds for the fuzzer of photos into a folder."""

import sys
from pathlib import Path

root = Path(__file__).parents[2]
sys.path[:0] = [str(root / name) for name in ("tests", "tests/integration", "client/python")]

from test_cli_photos import BLOCKS, chunk, exif, exif_text, grey_png, jpeg, segment  # noqa: E402

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
(folder / "turned").write_bytes(jpeg([BLOCKS] * 3, segment(0xE1, b"Exif\0\0" + exif(6))))
(folder / "inks").write_bytes(jpeg([BLOCKS] * 4, progressive=True))
(folder / "png").write_bytes(grey_png(after=chunk(b"eXIf", exif(7))))
text = chunk(b"tEXt", b"Raw profile type exif\0" + exif_text(exif(3)))
(folder / "text").write_bytes(grey_png(before=text))
# A text that claims 2 GiB, which is past the fuzzer's limit for one allocation.
(folder / "long_text").write_bytes(grey_png(before=b"\x7f\xff\xff\xff" + text[4:]))
