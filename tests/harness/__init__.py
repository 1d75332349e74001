"""What the tests share: daemons to talk to, and cases to run through them."""

from .cases import assert_outputs, case_graph, load_cases, run_case, run_guarded
from .daemon import Daemon, check_sanitizers, device_status
from .raw import RawConnection, Reply, Request, message_class, sealed_memfd
from .settings import BUILD, CACHE, ROOT, SHARED, TIMEOUT, environment, require, require_shared

__all__ = [
    "BUILD",
    "CACHE",
    "ROOT",
    "SHARED",
    "TIMEOUT",
    "Daemon",
    "RawConnection",
    "Reply",
    "Request",
    "assert_outputs",
    "case_graph",
    "check_sanitizers",
    "device_status",
    "environment",
    "load_cases",
    "message_class",
    "require",
    "require_shared",
    "run_case",
    "run_guarded",
    "sealed_memfd",
]
