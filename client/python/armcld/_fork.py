"""Tells objects that they now live in a forked child."""

import os
import weakref
from typing import Protocol


class _Inherited(Protocol):
    def after_fork(self) -> None: ...


_living: weakref.WeakSet[_Inherited] = weakref.WeakSet()


def renew_after_fork(inherited: _Inherited) -> None:
    """Has its `after_fork` called in every child, before fork() returns there."""
    _living.add(inherited)


def _tell_all() -> None:
    for inherited in _living:
        inherited.after_fork()


os.register_at_fork(after_in_child=_tell_all)
