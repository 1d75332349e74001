"""Where things are, from the environment."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ARMCLD_BUILD") or ROOT / "build").resolve()
CACHE = Path(os.environ.get("ARMCLD_TEST_CACHE") or BUILD / "test-cache").resolve()
SHARED = Path(os.environ.get("ARMCLD_SHARED") or ROOT.parent / "shared").resolve()
DEVICE = os.environ.get("ARMCLD_TEST_DEVICE")
# Only there to turn a hang into a failure.
TIMEOUT = 300


def environment(extra=None):
    """This process's variables with `extra` on top. None removes one."""
    merged = {**os.environ, **(extra or {})}
    return {name: str(value) for name, value in merged.items() if value is not None}


def require(present, what):
    """Skips the test if something is missing, except in CI, where nothing may be."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is missing")
    return present


def require_shared():
    require(SHARED.is_dir(), SHARED)
    return SHARED
