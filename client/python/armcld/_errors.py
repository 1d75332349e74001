"""The exceptions, and which of them each of the protocol's error codes becomes."""


class Error(Exception):
    """Any failure. `code` is the protocol's name for it, such as "bias_shape"."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message

    def __reduce__(self) -> tuple[type["Error"], tuple[str, str]]:
        return type(self), (self.code, self.message)


class InvalidError(Error, ValueError):
    """The graph, model or input breaks a rule."""


class DtypeError(InvalidError, TypeError):
    """A tensor or array has the wrong element type."""


class UnsupportedError(InvalidError):
    """The request needs an operator or a feature that is not implemented."""


class LimitError(Error):
    """The request is past one of the daemon's limits, or there is no memory for it."""


class NotPermittedError(Error):
    """This user may not do that, for example use high priority."""


class DeviceError(Error):
    """The device is down, or the graph is quarantined for bringing it down."""


class DeviceLostError(DeviceError):
    """The driver failed during this request. Models stay valid: try again."""


class DeadlineError(Error):
    """The run was dropped because it could not start before its deadline."""


class CancelledError(Error):
    """The run was cancelled."""


class TimedOutError(Error, TimeoutError):
    """No reply came within the timeout. The connection stays usable."""


class ConnectError(Error, ConnectionError):
    """The daemon cannot be reached, is shutting down, or the connection is closed."""


class ProtocolError(Error):
    """One side sent something that the protocol does not allow."""


_CODES: dict[type[Error], str] = {
    InvalidError: "channels bias_shape input_shape output_shape kernel_extent param activation "
    "rank quantization overflow graph model unknown_handle region",
    DtypeError: "dtype",
    UnsupportedError: "unsupported",
    LimitError: "limit out_of_memory",
    NotPermittedError: "permission",
    DeviceError: "no_device quarantined",
    DeviceLostError: "device_lost",
    DeadlineError: "deadline",
    CancelledError: "cancelled",
    TimedOutError: "timeout",
    ConnectError: "connection shutting_down",
    ProtocolError: "protocol",
}
_CLASSES = {code: kind for kind, codes in _CODES.items() for code in codes.split()}


def error_for(code: str, message: str) -> Error:
    return _CLASSES.get(code, Error)(code, message)
