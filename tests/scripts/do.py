"""The programs that the shell's tests run, on any system: `do.py ACTION ARGS...`."""

import faulthandler
import os
import signal
import subprocess
import sys
import time

action, *args = sys.argv[1:]
out = sys.stdout.buffer

if action == "args":
    out.write("".join(f"<{arg}>" for arg in args).encode() + b"\n")
elif action == "exit":
    sys.exit(int(args[0]))
elif action == "both":
    os.write(1, b"to-out\n")
    os.write(2, b"to-err\n")
    sys.exit(int(args[0]) if args else 0)
elif action == "env":
    out.write(os.environ.get(args[0], "unset").encode() + b"\n")
elif action == "copy":
    out.write(sys.stdin.buffer.read())
elif action == "lines":
    out.writelines(b"line %d\n" % number for number in range(int(args[0])))
elif action == "write":
    with open(args[0], "w") as file:
        file.write("written")
elif action == "crash":
    faulthandler._sigsegv()
elif action == "access-violation":
    faulthandler._read_null()
elif action == "sleep":
    time.sleep(600)
elif action == "hold":
    # While this process lives, Windows lets nobody remove the file.
    with open(args[0], "w"):
        os.write(1, b"holding\n")
        time.sleep(600)
elif action == "orphan":
    subprocess.Popen([sys.executable, __file__, "hold", args[0]], stdout=1, stderr=2)
    while not os.path.exists(args[0]):
        time.sleep(0.01)
elif action == "press-ctrl-c":
    # Runs a command on this console, and interrupts it once the file exists.
    signal.signal(signal.SIGINT, lambda *_: None)
    command = subprocess.Popen(args[1:], stdout=1, stderr=2)
    while not os.path.exists(args[0]) and command.poll() is None:
        time.sleep(0.01)
    os.kill(0, signal.CTRL_C_EVENT)
    sys.exit(command.wait())
else:
    sys.exit(f"unknown action {action}")
