"""What a daemon holds, as the kernel sees it."""

import re
from pathlib import Path


def proportional_bytes(pid):
    sizes = re.findall(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps").read_text(), re.MULTILINE)
    return sum(map(int, sizes)) * 1024


def resident_bytes(pid):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024


def daemon_pids(status):
    return status["pid"], status["device"]["worker_pid"]
