"""The blocking client's stream: results come out while the next input is still awaited."""

import contextvars
import threading
from collections.abc import Generator, Iterable, Iterator
from queue import SimpleQueue
from typing import TYPE_CHECKING

import numpy as np

from ._errors import InvalidError
from ._prepared import Outputs

if TYPE_CHECKING:
    from ._client import Client, PendingRun

# A position and its run; None after the last input; or why there are no more.
_Event = tuple[int, "PendingRun"] | BaseException | None

_LAST_INPUT_SECONDS = 1


def check_window(window: int) -> None:
    if window < 1:
        raise InvalidError("param", f"window is {window}; it must be at least 1")


def may_block(inputs: Iterable[object]) -> bool:
    return not isinstance(inputs, (list, tuple, np.ndarray))


class Feeder:
    """Takes one item from `runs`, which reads an input and submits it, for each `ask`."""

    def __init__(self, runs: Iterator["PendingRun"]) -> None:
        self.events: SimpleQueue[_Event] = SimpleQueue()
        self._runs = enumerate(runs)

    def ask(self) -> None:
        self.events.put(next(self._runs, None))

    def stop(self) -> None:
        while not self.events.empty():
            if isinstance(event := self.events.get(), tuple):
                event[1].cancel()


class ThreadFeeder(Feeder):
    """Does so on a thread of its own, so that `ask` returns at once."""

    def __init__(self, runs: Iterator["PendingRun"]) -> None:
        super().__init__(runs)
        self._asked: SimpleQueue[None] = SimpleQueue()
        self._is_stopped = False
        self._thread = threading.Thread(
            target=contextvars.copy_context().run, args=[self._feed], name="armcld", daemon=True
        )
        self._thread.start()

    def _feed(self) -> None:
        try:
            while True:
                self._asked.get()
                if self._is_stopped or (entry := next(self._runs, None)) is None:
                    break
                self.events.put(entry)
                if self._is_stopped:
                    entry[1].cancel()
            self.events.put(None)
        except BaseException as error:
            self.events.put(error)

    def ask(self) -> None:
        self._asked.put(None)

    def stop(self) -> None:
        self._is_stopped = True
        self.ask()
        super().stop()
        # The caller may now close or reuse the source, but one that has dried up must not hold it.
        if self._thread is not threading.current_thread():
            self._thread.join(_LAST_INPUT_SECONDS)


def results(
    client: "Client", feeder: Feeder, window: int
) -> Generator[tuple[int, Outputs], None, None]:
    flying: dict[int, PendingRun] = {}
    room = window
    has_more = True
    failure: BaseException | None = None

    def has_news() -> bool:
        return not feeder.events.empty() or any(sent._run.call.done for sent in flying.values())

    try:
        while has_more or flying:
            # No thread feeds a forked child.
            client._session.refuse_if_forked()
            if has_more and room:
                room -= 1
                feeder.ask()
            elif flying:
                client._waiter.wait(has_news, client.timeout)
            while has_more and not (feeder.events.empty() and (flying or room)):
                event = feeder.events.get()
                if isinstance(event, tuple):
                    flying[event[0]] = event[1]
                else:
                    has_more, failure = False, event
            for position in [position for position, pending in flying.items() if pending.done()]:
                yield position, flying.pop(position).result()
                room += 1
            if failure:
                raise failure
    finally:
        for pending in flying.values():
            pending.cancel()
        feeder.stop()
