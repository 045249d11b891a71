# SPDX-License-Identifier: GPL-3.0-or-later
"""A program of its own: runs a command, and kills all its processes if clouni ends first.

clouni is the only reader of standard output, so that pipe breaks however clouni ends. A process
group would not do, as it takes the terminal away from a script that asks for a password.
"""

import importlib
import os
import select
import signal
import subprocess
import sys

STDOUT = 1


def main() -> int:
    sys.path.append(os.path.dirname(__file__))
    processes = importlib.import_module("agent.processes")
    processes.adopt_orphans()
    # Ctrl-C must not end this process before those that it looks after.
    signals = processes.signal_pipe(signal.SIGCHLD, signal.SIGINT)
    try:
        command = subprocess.Popen(sys.argv[1:])
    except OSError as error:
        sys.exit(str(error))
    events = select.poll()
    events.register(signals, select.POLLIN)
    events.register(STDOUT, select.POLLHUP)
    while STDOUT not in dict(events.poll()):
        os.read(signals, 4096)
        if (status := command.poll()) is not None:
            return status
    processes.kill_descendants()
    return 1


if __name__ == "__main__":
    sys.exit(main())
