"""How the blocking client's threads wait for one session.

A signal handler can raise between any two steps here. So the lock is only ever taken by `with`,
and there is no Condition, whose `wait` can be interrupted with the lock released.
"""

import select
import threading
import time
from collections.abc import Callable

from ._errors import TimedOutError
from ._fork import renew_after_fork
from ._session import Call, Session


class Waiter:
    """`lock` guards the session. Nobody holds it while they wait."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.lock = threading.RLock()
        # One waiting thread reads for all. The others sleep until it releases their locks.
        self._reader: int | None = None
        self._sleepers: list[threading.Lock] = []
        renew_after_fork(self)

    def after_fork(self) -> None:
        """The threads that held the lock or waited are gone."""
        self.lock = threading.RLock()
        self._reader = None
        self._sleepers = []

    def wait(
        self, ready: Callable[[], object], timeout: float | None, owned: Call | None = None
    ) -> None:
        """Moves bytes both ways until `ready`. If that fails, abandons the `owned` call."""
        give_up = None if timeout is None else time.monotonic() + timeout
        try:
            left = timeout
            while not self._step(ready, left):
                if left == 0:
                    raise TimedOutError("timeout", f"armcld did not reply within {timeout} s")
                left = None if give_up is None else max(give_up - time.monotonic(), 0)
        except BaseException:
            with self.lock:
                self._stop_reading()
                self.session.check()
                if owned:
                    self.session.abandon(owned)
                    self.session.flush()
            raise

    def catch_up(self, call: Call | None = None) -> None:
        """Takes the replies that have already come, up to the call's."""
        with self.lock:
            self.session.handle_replies()
            while not (call and call.done) and self._may_read() and self.session.receive():
                pass

    def _may_read(self) -> bool:
        return self._reader is None or self._reader == threading.get_ident()

    def _step(self, ready: Callable[[], object], seconds: float | None) -> object:
        session = self.session
        seconds = seconds and max(seconds, 0)
        sleeper = None
        with self.lock:
            session.flush()
            if is_reader := self._may_read():
                session.handle_replies()
            if ready():
                return True
            if is_reader:
                self._reader = threading.get_ident()
            if is_reader or session.has_output:
                poller = select.poll()
                writing = select.POLLOUT if session.has_output else 0
                poller.register(session.socket, select.POLLIN | writing)
            else:
                sleeper = threading.Lock()
                sleeper.acquire()
                self._sleepers.append(sleeper)
        if sleeper:
            sleeper.acquire(timeout=-1 if seconds is None else seconds)
        else:
            poller.poll(None if seconds is None else seconds * 1000)
        with self.lock:
            if is_reader:
                session.receive()
                self._stop_reading()
            return ready()

    def _stop_reading(self) -> None:
        """May be repeated after an interruption."""
        if self._may_read():
            self._reader = None
            for sleeper in self._sleepers:
                if sleeper.locked():
                    sleeper.release()
            self._sleepers.clear()
