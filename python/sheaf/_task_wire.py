"""A task's end of the wire to its child. internal/program/python/wire.go describes the messages and the shared words."""

from __future__ import annotations

import contextlib
import faulthandler
import fcntl
import gc
import io
import json
import mmap
import os
import pickle
import signal
import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_IN, _OUT, _SHARED = 3, 4, 5
_HEADER = struct.Struct("<cI")
_PIPE_SIZE = 256 << 10

BEGIN, RECORDS, KEPT, END = b"B", b"R", b"K", b"E"
ITEMS, DONE, FAILED = b"I", b"D", b"F"
# These lie between the pickles of items.
END_OF_RECORD, RESULT = b"\n", b"r"
# In a frame of KEPT, these stand for an item that is the record itself, without and with a key.
KEPT_RECORD, KEYED_RECORD = b"=", b"+"
# The indexes of the shared words.
POSITION, RETURNED, WAITING, IN_BATCH, SKIPPING = range(5)


class Wire:
    """The pipes and the shared memory. Only the thread that runs the stage may use it."""

    def __init__(self) -> None:
        self.words = memoryview(mmap.mmap(_SHARED, 8 * (SKIPPING + 1))).cast("q")
        self.items = io.BufferedWriter(_ItemSender(self), 64 << 10)
        self._in = open(_IN, "rb")  # noqa: SIM115 It lasts as long as the process.
        # The stack of a crash or a stall goes to the shared file, after the words.
        faulthandler.enable(_SHARED)
        faulthandler.register(signal.SIGUSR2, _SHARED)
        for descriptor in _IN, _OUT, _SHARED:
            os.set_inheritable(descriptor, False)
        os.register_at_fork(after_in_child=_disconnect)
        for descriptor in _IN, _OUT:
            # Only Linux lets a pipe grow, and one that has not grown still works.
            with contextlib.suppress(AttributeError, OSError):
                fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
        self._loaded: list[Any] = []
        # The child has kept the rows of the last message, and has sent only some of their columns.
        self.rows_are_kept = False

    def receive(self) -> tuple[bytes, list[Any]]:
        """Return the next message. The process ends here once the child has gone."""
        self.words[WAITING] = 1
        header = self._in.read(_HEADER.size)
        if len(header) < _HEADER.size:
            os._exit(0)
        kind, size = _HEADER.unpack(header)
        data = self._in.read(size)
        # Rows have no cycles. Freeing the last ones before the collector is back keeps these from counting as growth.
        collecting = gc.isenabled()
        gc.disable()
        self._loaded = pickle.loads(data)
        if collecting:
            gc.enable()
        self.words[WAITING] = 0
        self.rows_are_kept = kind == KEPT
        return kind, self._loaded

    def reply(self, kind: bytes, **fields: object) -> None:
        """Send the items so far, and then a message."""
        self.items.flush()
        self.send(kind, memoryview(json.dumps(fields).encode()))

    def send(self, kind: bytes, data: memoryview) -> None:
        """Send one message."""
        self.words[WAITING] = 1
        header = _HEADER.pack(kind, len(data))
        sent = os.writev(_OUT, (header, data)) - len(header)
        while sent < len(data):  # A signal has cut the write short, which it cannot do within the header.
            sent += os.write(_OUT, data[sent:])
        self.words[WAITING] = 0


class _ItemSender(io.RawIOBase):
    """Makes a message of each write. An item may span several, so a failure can cut one off at any point."""

    # The buffer asks at each of its own writes, and this is quicker than the inherited property.
    closed = False

    def __init__(self, wire: Wire) -> None:
        self._wire = wire

    def writable(self) -> bool:
        return True

    def write(self, data: Any, /) -> int:
        part = memoryview(data)[: 1 << 30]
        self._wire.send(ITEMS, part)
        return len(part)


def _disconnect() -> None:
    """Keep a fork of the user's off the wire, even if it returns into Sheaf's code."""
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in _IN, _OUT:
        os.dup2(null, descriptor, inheritable=False)
    os.close(null)
