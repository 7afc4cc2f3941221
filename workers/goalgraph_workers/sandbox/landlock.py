"""A program that confines itself and then becomes the command: `landlock.py PATHS COMMAND...`.

Landlock limits files and signals. It does not cover every kind of socket, so a seccomp filter forbids them all.
Neither needs a privilege or a namespace, which is why this works in containers.
"""

import ctypes
import json
import os
import signal
import stat
import struct
import sys

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PATH_BENEATH = 1
_MIN_VERSION = 3  # Before it, any file could be truncated.
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_MAKE_DEVICES, _TRUNCATE, _IOCTL = 1 << 6 | 1 << 11, 1 << 14, 1 << 15
_READ = _EXECUTE | _READ_FILE | _READ_DIR
_FOR_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _IOCTL
_SCOPE_SOCKETS_AND_SIGNALS = 3
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
# Not all of /proc, which shows every process's command line. /proc/self is that of the first process only.
_MACHINE_FACTS = ("/proc/self", "/proc/cpuinfo", "/proc/meminfo", "/sys/devices/system/cpu", "/sys/fs/cgroup")

_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _FILTER_MODE = 22, 38, 2
_CAPABILITIES_VERSION = 0x20080522
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_ALLOW, _DENY = 0x7FFF0000, 0x00050000 | 13
_OTHER_ABI = 0x40000000
_STREAM = 1
# The architecture's id, socketpair, and the forbidden calls: socket, io_uring_setup, the three for the
# kernel's keyrings, and those that open or attach System V memory, semaphores and queues.
_SYSTEM_CALLS = {
    "x86_64": (0xC000003E, 53, (41, 425, 248, 249, 250, 29, 30, 31, 64, 65, 66, 68, 69, 70, 71, 220)),
    "aarch64": (0xC00000B7, 199, (198, 425, 217, 218, 219, *range(186, 197))),
}

_libc = ctypes.CDLL(None, use_errno=True)


def _call(function: str, *arguments: int | bytes | None) -> int:
    result: int = getattr(_libc, function)(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def restrict_files(readable: list[str], writable: list[str]) -> None:
    version = _call("syscall", _CREATE_RULESET, None, 0, 1)
    if version < _MIN_VERSION:
        raise OSError(f"this kernel has version {version} of Landlock, and {_MIN_VERSION} is needed")
    handled = (_IOCTL << 1 if version >= 5 else _IOCTL) - 1
    attributes = struct.pack("QQQ", handled, 0, _SCOPE_SOCKETS_AND_SIGNALS if version >= 6 else 0)
    ruleset = _call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    rights = dict.fromkeys([*readable, *_MACHINE_FACTS], _READ)
    rights |= dict.fromkeys(_DEVICES, _READ_FILE | _WRITE_FILE | _TRUNCATE)
    rights |= dict.fromkeys(writable, handled & ~_MAKE_DEVICES)
    for path, allowed in rights.items():
        try:
            descriptor = os.open(path, os.O_PATH)
        except FileNotFoundError:
            continue
        if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
            allowed &= _FOR_FILES
        _call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", allowed, descriptor), 0)
    _call("syscall", _RESTRICT_SELF, ruleset, 0)


def forbid_sockets() -> None:
    if (machine := os.uname().machine) not in _SYSTEM_CALLS:
        raise OSError(f"there is no filter for the system calls of {machine}")
    architecture, socketpair, forbidden = _SYSTEM_CALLS[machine]
    deny, allow = (_RETURN, 0, 0, _DENY), (_RETURN, 0, 0, _ALLOW)
    # Each is an operation, how many to skip if true and if false, and a value.
    program = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, architecture), deny]
    program += [(_LOAD, 0, 0, 0), (_IF_AT_LEAST, 0, 1, _OTHER_ABI), deny]
    for number in forbidden:
        program += [(_IF_EQUAL, 0, 1, number), deny]
    # Event loops need a pair of stream sockets. A pair of datagram sockets could send to any address.
    program += [(_IF_EQUAL, 1, 0, socketpair), allow]
    program += [(_LOAD, 0, 0, 24), (_AND, 0, 0, 0xF), (_IF_EQUAL, 1, 0, _STREAM), deny, allow]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in program))
    _call("prctl", _PR_SET_SECCOMP, _FILTER_MODE, struct.pack("HP", len(program), ctypes.addressof(code)), 0, 0)


def main() -> None:
    try:
        _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        restrict_files(**json.loads(sys.argv[1]))
        forbid_sockets()
        _call("capset", struct.pack("Ii", _CAPABILITIES_VERSION, 0), bytes(24))
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execv(sys.argv[2], sys.argv[2:])
    except OSError as error:
        sys.exit(f"landlock: {error}")


if __name__ == "__main__":
    main()
