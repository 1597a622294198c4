"""A loopback TCP proxy that can cut the network between two services."""

import socket
import threading
from contextlib import suppress


class Link:
    """`with Link(port) as link` passes what arrives at `link.port` on to that loopback port.

    While it is cut, nothing passes and nobody is told: connections stay open, and new ones get no answer.
    """

    def __init__(self, target_port):
        self._target = "127.0.0.1", target_port
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=256)
        self.port = self._listener.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        self._whole = threading.Event()
        self._whole.set()
        self._sockets = set()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *exception):
        _shut(self._listener)
        self._listener.close()
        self.heal(lossy=True)

    def cut(self):
        self._whole.clear()

    def heal(self, lossy=False):
        """What was held arrives late, as TCP would resend it. If `lossy`, it is lost with its connection."""
        if lossy:
            for each in list(self._sockets):
                _shut(each)
        self._whole.set()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._join, args=(self._listener.accept()[0],), daemon=True).start()

    def _join(self, near):
        with near, socket.socket() as far, suppress(OSError):
            self._sockets |= {near, far}
            try:
                self._whole.wait()
                far.connect(self._target)
                back = threading.Thread(target=self._pump, args=(far, near), daemon=True)
                back.start()
                self._pump(near, far)
                back.join()
            finally:
                self._sockets -= {near, far}

    def _pump(self, source, sink):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(2**16):
                self._whole.wait()
                sink.sendall(data)
        self._whole.wait()
        _shut(source)
        _shut(sink)


def _shut(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
