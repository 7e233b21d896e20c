"""Being told to end."""

import os
import signal
import sys


def interrupt_on_termination() -> None:
    """Treat `kill` and a closed terminal like Ctrl-C, so that the same clean-up runs."""
    for number in _ENDINGS:
        if signal.getsignal(number) is not signal.SIG_IGN:  # nohup
            signal.signal(number, _interrupt)
    sys.unraisablehook = _interrupt_again


def _interrupt(_number: int, _frame: object) -> None:
    # A closing terminal sends more than one signal, and the later ones must not cut the clean-up short.
    for number in _ENDINGS:
        signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt


def _interrupt_again(swallowed: "sys.UnraisableHookArgs") -> None:
    """Python drops an exception that is raised in a finaliser, and an import runs those."""
    if swallowed.exc_type is not KeyboardInterrupt:
        sys.__unraisablehook__(swallowed)
        return
    import threading

    signal.signal(signal.SIGTERM, _interrupt)
    soon = threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGTERM])
    soon.daemon = True
    soon.start()


_ENDINGS = (signal.SIGTERM, signal.SIGHUP)
