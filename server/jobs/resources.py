"""The limits that a child process puts on itself, so that its work cannot harm examinees."""

import mmap
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from server.limits import DEFAULT_WORK_MEMORY_MIB
from server.settings import mebibytes

MEMORY_VARIABLE = "RASCHCAT_WORK_MEMORY_MIB"
EXIT_OUT_OF_MEMORY = 77
SECONDS_BETWEEN_MEMORY_CHECKS = 0.02


def memory_limit() -> int:
    """The bytes that one upload or job may take, on top of the loaded program."""
    return mebibytes(os.environ, MEMORY_VARIABLE, DEFAULT_WORK_MEMORY_MIB) * 2**20


def memory_advice() -> str:
    """What to tell someone whose work ran out of memory."""
    limit = memory_limit() // 2**20
    return f"The limit is {limit:,} MiB, and the server's operator can raise {MEMORY_VARIABLE}."


def run_in_background(niceness: int) -> None:
    """Yield the CPU to other processes, and leave it to the parent to stop this one."""
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    if sys.platform == "win32":
        import psutil  # type: ignore[import-untyped]

        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(niceness)


def memory_in_use() -> int:
    """This process's bytes, as its limit counts them."""
    if sys.platform == "linux":
        return int(Path("/proc/self/statm").read_text().split()[5]) * mmap.PAGESIZE
    import psutil  # type: ignore[import-untyped]

    return int(psutil.Process().memory_info().rss)


def limit_memory(extra: int) -> None:
    """Let this process grow by `extra` bytes at most.

    On Linux an allocation past that fails. Windows has no such limit and macOS does not enforce
    it, so there a thread ends the process with `EXIT_OUT_OF_MEMORY`.
    """
    limit = memory_in_use() + extra
    if sys.platform == "linux":
        import resource

        current, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if current == resource.RLIM_INFINITY or limit < current:
            resource.setrlimit(resource.RLIMIT_DATA, (limit, hard))
        # Native code aborts when an allocation fails, and a core dump would hold the questions.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError):  # If the machine runs short first, the kernel kills this process.
            Path("/proc/self/oom_score_adj").write_text("1000")
    else:
        threading.Thread(target=_watch_memory, args=(limit,), daemon=True).start()


def _watch_memory(limit: int) -> None:
    while memory_in_use() <= limit:
        time.sleep(SECONDS_BETWEEN_MEMORY_CHECKS)
    os._exit(EXIT_OUT_OF_MEMORY)
