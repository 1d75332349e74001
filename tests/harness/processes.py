"""What a daemon holds, as the kernel sees it."""

import ctypes
import re
import time
from pathlib import Path


def proportional_bytes(pid):
    sizes = re.findall(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps").read_text(), re.MULTILINE)
    return sum(map(int, sizes)) * 1024


def resident_bytes(pid):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024


def cpu_seconds(pid):
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) == 0
    return time.clock_gettime(clock.value)


def daemon_pids(status):
    return status["pid"], status["device"]["worker_pid"]
