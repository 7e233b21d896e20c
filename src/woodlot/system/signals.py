"""Turning the signals that ask a process to end into KeyboardInterrupt."""

import os
import signal
import sys

_TERMINATION_SIGNALS = (signal.SIGTERM, signal.SIGHUP)


def interrupt_on_termination() -> None:
    """Treat `kill` and a closed terminal like Ctrl-C, so that the same clean-up runs."""
    for number in _TERMINATION_SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN:  # nohup has asked for it to be ignored
            signal.signal(number, _interrupt)
    sys.unraisablehook = _interrupt_again


def _interrupt(_number: int, _frame: object) -> None:
    """Handle a termination signal by raising KeyboardInterrupt, and ignore any that follow."""
    # A closing terminal sends more than one signal, and the later ones must not cut the clean-up short.
    for number in _TERMINATION_SIGNALS:
        signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt


def _interrupt_again(swallowed: "sys.UnraisableHookArgs") -> None:
    """Send the signal again shortly, if Python swallowed the KeyboardInterrupt that it raised.

    Python drops an exception that is raised in a finaliser, and any import may run one.
    """
    if swallowed.exc_type is not KeyboardInterrupt:
        sys.__unraisablehook__(swallowed)
        return
    import threading  # slow to import, and the script monitor starts without it

    signal.signal(signal.SIGTERM, _interrupt)
    timer = threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGTERM])
    timer.daemon = True
    timer.start()
