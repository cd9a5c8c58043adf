"""The channel to the runner, and calls into its engine. `src/python/channel.rs` is the far end."""

from __future__ import annotations

import _json  # The `json` package imports `re`, which takes longer than most configs.
import _thread
import io
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable


# How many recent values of one kind the engine keeps, so that they need not be sent again.
_SLOTS = 16


class _DecoderOptions:
    strict = True
    object_hook = object_pairs_hook = None
    parse_int = int
    parse_float = parse_constant = float


def _refuse(value: object) -> None:
    raise TypeError(f"expected a string, a number or a list of them, not {value!r}")


_accelerator: Any = _json
_decode = _accelerator.make_scanner(_DecoderOptions)
_encode = _accelerator.make_encoder(
    None, _refuse, _json.encode_basestring, None, ":", ",", False, False, False
)


class Channel:
    def __init__(self, incoming: int, outgoing: int) -> None:
        self.incoming = incoming
        self._reader = io.BufferedReader(io.FileIO(incoming, "r", closefd=False))
        self._outgoing = outgoing
        self._owner = os.getpid()
        self.lock = _thread.RLock()
        self.busy = False
        # What `src/python/memory.rs` holds.
        self._slots: dict[str, list[object]] = {}
        self.built_ins: list[tuple[str, str]] = []
        self.send(self._owner)

    def send(self, message: object) -> None:
        data = ("".join(_encode(message, 0)) + "\n").encode("utf-8", "replace")
        flush_output()
        try:
            while data:
                data = data[os.write(self._outgoing, data) :]
        except OSError:
            os._exit(1)

    def receive(self) -> Any:
        """Returns None once the runner has gone."""
        try:
            line = self._reader.readline()
        except OSError:
            return None
        return _decode(line.decode(), 0)[0] if line else None

    def receive_descriptor(self) -> int:
        """The runner sends a descriptor only when asked, so that no buffer has read its byte."""
        if sys.platform == "win32":
            raise NotImplementedError
        import _socket

        self.send("ready")
        socket = _socket.socket(fileno=self.incoming)
        try:
            socket.setblocking(True)
            attached = socket.recvmsg(1, _socket.CMSG_SPACE(4))[1]
        finally:
            socket.detach()
        descriptor = int.from_bytes(attached[0][2][:4], sys.byteorder)
        os.set_inheritable(descriptor, False)
        return descriptor

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        if os.getpid() != self._owner:
            raise RuntimeError(f"lit's '{name}' is not available in a process that a suite forked")
        with self.lock:
            self.send({"call": {name: arguments}})
            answer = self.receive()
        if answer is None:
            os._exit(1)
        if "Err" in answer:
            raise ValueError(answer["Err"])
        return answer["Ok"]

    def call_sharing(
        self, name: str, arguments: dict[str, Any], **shared: tuple[Any, Callable[[Any], object]]
    ) -> Any:
        """Sends each `shared` argument only if the runner holds no equal of it.

        Each is a copy that nothing will change, and the function that exports it.
        """
        with self.lock:
            try:
                for kind, (value, export) in shared.items():
                    arguments[kind] = self._slot_for(kind, value, export)
                return self.call(name, arguments)
            except BaseException:
                # The runner may not have got what we noted.
                self._slots.clear()
                raise

    def _slot_for(self, kind: str, value: Any, export: Callable[[Any], object]) -> object:
        known = self._slots.setdefault(kind, [])
        try:
            return known.index(value), None
        except ValueError:
            if len(known) == _SLOTS:
                known.clear()
        known.append(value)
        return len(known) - 1, export(value)

    def notify(self, message: object) -> None:
        if os.getpid() == self._owner:
            with self.lock:
                self.send(message)

    def serve(self, handle: Callable[[str, dict[str, Any]], object]) -> None:
        """Answers requests until the runner closes the channel."""
        while request := self.receive():
            self.busy = True
            reply = handle(*request)
            self.busy = False
            self.send(reply)

    def exit_if_abandoned(self) -> None:
        """Ends this process if the runner dies during a request, when nothing reads the channel."""
        if sys.platform == "win32":
            import _winapi

            runner = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, _runner_pid)

            def wait() -> object:
                return _winapi.WaitForSingleObject(runner, _winapi.INFINITE)
        else:
            import select

            poller = select.poll()
            poller.register(self.incoming, select.POLLHUP)
            wait = poller.poll

        def watch() -> None:
            wait()
            if self.busy:
                if sys.platform != "win32" and os.getpgrp() == self._owner:
                    os.killpg(self._owner, 9)
                os._exit(1)

        _thread.start_new_thread(watch, ())


channel: Channel | None = None
_runner_pid = 0


def connect() -> Channel:
    """Takes over what the runner passed as standard input."""
    global channel, _runner_pid
    incoming = outgoing = os.dup(0)
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        _runner_pid = int(sys.argv[1])
        runner = _winapi.OpenProcess(_winapi.PROCESS_DUP_HANDLE, False, _runner_pid)
        handle = _winapi.DuplicateHandle(
            runner,
            int(sys.argv[2]),
            _winapi.GetCurrentProcess(),
            0,
            False,
            _winapi.DUPLICATE_SAME_ACCESS,
        )
        incoming = msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT)
        msvcrt.setmode(outgoing, os.O_BINARY)
    channel = Channel(incoming, outgoing)
    return channel


def replace_channel(descriptor: int) -> Channel:
    """Gives a fork a channel of its own."""
    global channel
    if channel is not None:
        os.close(channel.incoming)
    channel = Channel(descriptor, descriptor)
    return channel


def connected() -> Channel:
    if channel is None:
        raise RuntimeError("this part of lit works only in a config or format that fastlit runs")
    return channel


def call(name: str, /, **arguments: Any) -> Any:
    """Calls the engine, whose refusal becomes a ValueError."""
    return connected().call(name, arguments)


def count(warnings: int = 0, errors: int = 0) -> None:
    if channel is not None:
        channel.notify({"count": {"warnings": warnings, "errors": errors}})


def flush_output() -> None:
    """Keeps what Python printed ahead of what the runner prints next."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except (AttributeError, OSError, ValueError):
            pass


def to_runner(text: str | bytes | os.PathLike[str]) -> str | list[int]:
    """A path or variable goes as a list of bytes unless it is ASCII, since it may be no Unicode."""
    if type(text) is str and text.isascii():
        return text
    return list(os.fsencode(text))


def from_runner(text: str | list[int]) -> str:
    return text if isinstance(text, str) else os.fsdecode(bytes(text))


def locate(path: str) -> object:
    """The runner's working folder need not be ours."""
    return to_runner(path if os.path.isabs(path) else os.path.abspath(path))
