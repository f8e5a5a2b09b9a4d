"""Python runs this in each process of a test that spawns. It takes away what macOS lacks, so that none relies on it."""

import sys

import psutil

_memory_info = psutil.Process.memory_info


def _refuse(event, arguments):
    if event == "os.fork" or (event == "ctypes.dlsym" and arguments[1] == "prctl"):
        raise OSError(f"{event} is for Linux only")


def _memory_of_the_living(process):
    if process.status() == psutil.STATUS_ZOMBIE:
        raise psutil.ZombieProcess(process.pid)
    return _memory_info(process)


sys.addaudithook(_refuse)
psutil.Process.memory_info = _memory_of_the_living
