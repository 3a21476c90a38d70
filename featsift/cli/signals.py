"""SIGTERM, by which schedulers stop a command, as a Ctrl-C, after which nothing is left behind."""

import os
import signal
import socket
import threading
import time

TERMINATED = 128 + signal.SIGTERM  # the exit status, as a shell gives it
_GRACE_SECONDS = 20  # to tidy up in, should compiled code not return sooner

terminated = threading.Event()


def interrupt_on_sigterm() -> None:
    """For a process of our own, before Polars is imported.

    A handler would not run until a query that writes a file had ended. Polars does stop for SIGINT,
    so a thread waits for the one signal and sends the other.
    """
    if os.name != "posix":
        return
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.detach())
    signal.signal(signal.SIGTERM, lambda *_: None)
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:  # as for a shell's background job
        signal.signal(signal.SIGINT, _interrupt_if_terminated)
    threading.Thread(target=_relay, args=[receiver], daemon=True).start()


def _relay(receiver: socket.socket) -> None:
    while receiver.recv(1)[0] != signal.SIGTERM:
        pass
    terminated.set()
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(_GRACE_SECONDS)
    os._exit(TERMINATED)


def _interrupt_if_terminated(*_: object) -> None:
    if terminated.is_set():
        raise KeyboardInterrupt
