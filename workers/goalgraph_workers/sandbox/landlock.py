"""A program that confines itself and then becomes the command: `landlock.py PATHS COMMAND...`.

Landlock limits files and signals. It does not cover every kind of socket, so a seccomp filter forbids them all.
Neither needs a privilege or a namespace, which is why this works in containers.
"""

import ctypes
import errno
import json
import os
import signal
import stat
import struct
import sys

# These are Landlock's system calls and their arguments, from linux/landlock.h.
_CREATE_RULESET = 444
_ADD_RULE = 445
_RESTRICT_SELF = 446
_ASK_FOR_VERSION = 1
_PATH_BENEATH = 1
_SCOPE_SOCKETS_AND_SIGNALS = 3
_MIN_VERSION = 3  # Under an older version, any file could be truncated.
_VERSION_WITH_IOCTL = 5
_VERSION_WITH_SCOPES = 6

# These are Landlock's rights on files.
_EXECUTE = 1 << 0
_WRITE_FILE = 1 << 1
_READ_FILE = 1 << 2
_READ_DIR = 1 << 3
_MAKE_DEVICES = 1 << 6 | 1 << 11
_TRUNCATE = 1 << 14
_IOCTL = 1 << 15
_ALL_BUT_IOCTL = _IOCTL - 1
_READ = _EXECUTE | _READ_FILE | _READ_DIR
_APPLICABLE_TO_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _IOCTL

_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
# The rest of /proc would show every process's command line. /proc/self is that of the command's first process only.
_MACHINE_FACTS = ("/proc/self", "/proc/cpuinfo", "/proc/meminfo", "/sys/devices/system/cpu", "/sys/fs/cgroup")

_PR_SET_SECCOMP = 22
_PR_SET_NO_NEW_PRIVS = 38
_SECCOMP_MODE_FILTER = 2
_CAPABILITIES_VERSION = 0x20080522

# A seccomp filter is a BPF program. These are its operations, its verdicts, and the places of a call's details.
_LOAD = 0x20
_AND = 0x54
_IF_EQUAL = 0x15
_IF_AT_LEAST = 0x35
_RETURN = 0x06
_ALLOW = 0x7FFF0000
_DENY = 0x00050000 | errno.EACCES
_CALL_NUMBER = 0
_ARCHITECTURE = 4
_SECOND_ARGUMENT = 24

_FIRST_CALL_OF_OTHER_ABI = 0x40000000
_SOCKET_TYPE_MASK = 0xF
_SOCK_STREAM = 1

# For each machine, this gives the architecture's id, the number of socketpair, and the forbidden calls: socket,
# io_uring_setup, the three for the kernel's keyrings, and those that reach System V memory, semaphores and queues.
_SYSTEM_CALLS = {
    "x86_64": (0xC000003E, 53, (41, 425, 248, 249, 250, 29, 30, 31, 64, 65, 66, 68, 69, 70, 71, 220)),
    "aarch64": (0xC00000B7, 199, (198, 425, 217, 218, 219, *range(186, 197))),
}

_libc = ctypes.CDLL(None, use_errno=True)


def _call(function: str, *arguments: int | bytes | None) -> int:
    """Call a function of the C library, and raise `OSError` if it fails."""
    converted = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result: int = getattr(_libc, function)(*converted)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def restrict_files(readable: list[str], writable: list[str]) -> None:
    version = _call("syscall", _CREATE_RULESET, None, 0, _ASK_FOR_VERSION)
    if version < _MIN_VERSION:
        raise OSError(f"this kernel has version {version} of Landlock, and {_MIN_VERSION} is needed")
    all_rights = _ALL_BUT_IOCTL
    if version >= _VERSION_WITH_IOCTL:
        all_rights |= _IOCTL
    scopes = 0
    if version >= _VERSION_WITH_SCOPES:
        scopes = _SCOPE_SOCKETS_AND_SIGNALS
    attributes = struct.pack("QQQ", all_rights, 0, scopes)
    ruleset = _call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)

    rights_by_path = dict.fromkeys([*readable, *_MACHINE_FACTS], _READ)
    rights_by_path |= dict.fromkeys(_DEVICES, _READ_FILE | _WRITE_FILE | _TRUNCATE)
    rights_by_path |= dict.fromkeys(writable, all_rights & ~_MAKE_DEVICES)
    for path, rights in rights_by_path.items():
        _grant(ruleset, path, rights)
    _call("syscall", _RESTRICT_SELF, ruleset, 0)


def _grant(ruleset: int, path: str, rights: int) -> None:
    try:
        descriptor = os.open(path, os.O_PATH)
    except FileNotFoundError:
        return
    if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
        rights &= _APPLICABLE_TO_FILES
    _call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0)


def forbid_sockets() -> None:
    machine = os.uname().machine
    if machine not in _SYSTEM_CALLS:
        raise OSError(f"there is no filter for the system calls of {machine}")
    program = _filter_program(*_SYSTEM_CALLS[machine])
    code = ctypes.create_string_buffer(b"".join(program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    _call("prctl", _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, header, 0, 0)


def _filter_program(architecture: int, socketpair: int, forbidden: tuple[int, ...]) -> list[bytes]:
    # Other architectures and ABIs number their calls differently, so all their calls are denied.
    program = [_instruction(_LOAD, _ARCHITECTURE)]
    program += _return_unless(_IF_EQUAL, architecture, _DENY)
    program += [_instruction(_LOAD, _CALL_NUMBER)]
    program += _return_if(_IF_AT_LEAST, _FIRST_CALL_OF_OTHER_ABI, _DENY)
    for number in forbidden:
        program += _return_if(_IF_EQUAL, number, _DENY)
    program += _return_unless(_IF_EQUAL, socketpair, _ALLOW)
    # Event loops need a pair of stream sockets. A pair of datagram sockets could send to any address.
    program += [_instruction(_LOAD, _SECOND_ARGUMENT), _instruction(_AND, _SOCKET_TYPE_MASK)]
    program += _return_unless(_IF_EQUAL, _SOCK_STREAM, _DENY)
    program += [_instruction(_RETURN, _ALLOW)]
    return program


def _return_if(test: int, value: int, verdict: int) -> list[bytes]:
    return [_instruction(test, value, skip_if_false=1), _instruction(_RETURN, verdict)]


def _return_unless(test: int, value: int, verdict: int) -> list[bytes]:
    return [_instruction(test, value, skip_if_true=1), _instruction(_RETURN, verdict)]


def _instruction(operation: int, value: int, *, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", operation, skip_if_true, skip_if_false, value)


def _drop_capabilities() -> None:
    no_capabilities = bytes(24)
    _call("capset", struct.pack("Ii", _CAPABILITIES_VERSION, 0), no_capabilities)


def main() -> None:
    try:
        _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        restrict_files(**json.loads(sys.argv[1]))
        forbid_sockets()
        _drop_capabilities()
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execv(sys.argv[2], sys.argv[2:])
    except OSError as error:
        sys.exit(f"landlock: {error}")


if __name__ == "__main__":
    main()
