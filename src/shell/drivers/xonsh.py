# Runs inside xonsh, and runs the instructions on stdin; see ../dialects.ts. `session` holds the user's variables.
import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import termios
import traceback

from xonsh.built_ins import XSH
from xonsh.procs import specs

control_pipe = os.fdopen(os.dup(0), "rb")
terminal = os.open("/dev/tty", os.O_RDWR)
os.dup2(terminal, 0)

# An interrupt must reach this shell and its commands, but not the sandbox around them.
signal.signal(signal.SIGTTOU, signal.SIG_IGN)
with contextlib.suppress(OSError):
    os.setpgid(0, 0)
    os.tcsetpgrp(terminal, os.getpid())
signal.signal(signal.SIGTTOU, signal.SIG_DFL)

# Interactive, so that each job gets the terminal to itself.
XSH.env.update(XONSH_INTERACTIVE=True, THREAD_SUBPROCS=False, XONSH_SHOW_TRACEBACK=False)
signal.signal(signal.SIGINT, signal.SIG_IGN)
run_job = specs.run_subproc


def run_job_or_stop(*args, **options):
    """A job that is interrupted ends the whole command, as it does in bash."""
    result = run_job(*args, **options)
    # xonsh records 0 for a job that a signal has killed.
    process = getattr(result, "proc", None)
    fatal_signal, _ = getattr(process, "signal", None) or (0, 0)
    if fatal_signal:
        XSH.history.last_cmd_rtn = -fatal_signal
    if XSH.history.last_cmd_rtn == -signal.SIGINT:
        raise KeyboardInterrupt
    return result


specs.run_subproc = run_job_or_stop


def run(command):
    # To xonsh, a bare exit is only the name of a function.
    exit_match = re.fullmatch(r"\s*(?:exit|quit)(?:\s+(\d+))?\s*", command)
    if exit_match:
        sys.exit(int(exit_match[1] or 0))
    XSH.history.last_cmd_rtn = None
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        XSH.execer.exec(command + "\n", mode="single", glbs=session, locs=session, filename="<command>")
        code = XSH.history.last_cmd_rtn or 0
    except subprocess.CalledProcessError as error:
        code = error.returncode
    except Exception as error:
        print(*traceback.format_exception_only(type(error), error), sep="", end="", file=sys.stderr)
        code = 2 if isinstance(error, SyntaxError) else 1
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    return 128 - code if code < 0 else code


status = 0
for instruction in map(json.loads, control_pipe):
    if "command" in instruction:
        if instruction["discardInput"]:
            termios.tcflush(terminal, termios.TCIFLUSH)
        try:
            status = run(instruction["command"])
        except KeyboardInterrupt:
            status = 130
        sys.stdout.flush()
        sys.stderr.flush()
        if XSH.exit:
            sys.exit(status)
    else:
        folder = XSH.env["PWD"]
        with contextlib.suppress(OSError):
            if not os.path.samefile(folder, "."):
                folder = os.getcwd()
        os.write(terminal, os.fsencode(f"{instruction['marker']}{instruction['serial']} {status} {folder}\0"))
