"""What a command may read of the worker's machine, and the variables that it gets."""

import os
import sys
from dataclasses import dataclass
from importlib.machinery import PathFinder
from importlib.metadata import distributions
from pathlib import Path

from goalgraph_shared.settings import Settings
from goalgraph_shared.toolkit import ToolError

# A command never sees a whole prefix or all of /etc, because applications keep keys in places like /usr/src/app.
_PREFIX_PARTS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share", "pyvenv.cfg")
_ETC_PARTS = (
    *("alternatives", "fonts", "group", "hosts", "ld.so.cache", "localtime", "mime.types"),
    *("nsswitch.conf", "os-release", "passwd", "ssl/openssl.cnf"),
)
# A worker has some two hundred libraries, of which few are of use to a task.
_USEFUL_LIBRARIES = (
    *("bs4", "docx", "duckdb", "lxml", "matplotlib", "numpy", "openpyxl", "pandas", "PIL", "polars", "pptx"),
    *("pypdf", "pytest", "reportlab", "scipy", "sklearn", "sympy", "yaml"),
)
_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")


@dataclass(frozen=True)
class Environment:
    readable: list[Path]
    programs: list[Path]
    """Folders that come first on PATH."""
    python: Path

    @classmethod
    def of_worker(cls) -> "Environment":
        python = Path(sys.executable)
        prefixes = [Path("/"), Path("/usr"), Path("/usr/local"), Path(sys.prefix), Path(sys.base_prefix)]
        etc = [Path("/etc", part) for part in _ETC_PARTS]
        return cls([*_parts_of([*prefixes, *_installations(python)]), *etc], [python.parent], python)

    @classmethod
    def of_role(cls, settings: Settings, folder: str | None) -> "Environment":
        """Return the worker's own environment, with the folder that the role names in front of it."""
        own = cls.of_worker()
        readable = own.readable + [_shareable_path(settings, name) for name in settings.sandbox.read_only]
        if folder is None:
            return cls(readable, own.programs, own.python)
        root = _shareable_path(settings, folder)
        python = root / "bin" / "python"
        if not python.exists():
            return cls([*readable, root], [root / "bin", *own.programs], own.python)
        return cls([*readable, root, *_parts_of(_installations(python))], [python.parent], python)

    @property
    def paths(self) -> list[str]:
        """The readable paths that exist and are not inside another of them."""
        existing = dict.fromkeys(path for path in self.readable if path.exists())
        return [str(path) for path in existing if existing.keys().isdisjoint(path.parents)]

    def libraries(self) -> list[str]:
        """List the well-known libraries that Python has here, and in a role's own environment all that it asked for."""
        if self.python == Path(sys.executable):
            names = _importable([str(Path(folder)) for folder in sys.path])
        else:
            prefix = self.python.parent.parent
            search_path = [str(folder) for folder in prefix.glob("lib/python*/site-packages")]
            names = _importable(search_path) | _installed_on_request(search_path)
        return sorted(names, key=str.lower)

    def variables(self, task: str, temporary: str) -> dict[str, str]:
        """Return a command's variables. None of them comes from the worker's own environment."""
        return {
            "PATH": os.pathsep.join([*map(str, self.programs), *_SYSTEM_PATH]),
            "HOME": temporary,
            "TMPDIR": temporary,
            "LANG": "C.UTF-8",
            "NO_COLOR": "1",
            # Under Landlock git finds the machine's settings, cannot open them, and gives up.
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ATTR_NOSYSTEM": "1",
            # The task's copy of a project comes before one that is installed in the environment.
            "PYTHONPATH": os.pathsep.join([f"{task}/src", task]),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONUNBUFFERED": "1",
            # Numeric libraries otherwise reserve memory for each core, past the limit on a large machine.
            "OMP_NUM_THREADS": "2",
        }


def _importable(search_path: list[str]) -> set[str]:
    return {name for name in _USEFUL_LIBRARIES if PathFinder.find_spec(name, search_path)}


def _installed_on_request(search_path: list[str]) -> set[str]:
    """An installer marks the packages that were asked for by name, as opposed to their dependencies."""
    packages = distributions(path=search_path)
    requested = {package.name for package in packages if package.read_text("REQUESTED") is not None}
    return requested - {"pip", "setuptools"}


def _parts_of(prefixes: list[Path]) -> list[Path]:
    return [prefix / part for prefix in prefixes for part in _PREFIX_PARTS]


def _installations(python: Path) -> list[Path]:
    """List the prefixes that a virtual environment's link to its interpreter passes through."""
    prefixes = [python.resolve().parent.parent]
    while python.is_symlink():
        python = Path(os.path.normpath(python.parent / python.readlink()))
        prefixes.append(python.parent.parent)
    return prefixes


def _shareable_path(settings: Settings, name: str) -> Path:
    """Resolve a path from the settings, and refuse it if it is missing or would show the worker's keys."""
    path = Path(os.path.normpath(settings.folder / Path(name).expanduser()))
    if not path.exists():
        raise ToolError(
            f"the sandbox is to read {path}, which this worker does not have; create it or mend the settings"
        )
    for private in (settings.home, settings.folder, Path.cwd()):
        if private.resolve().is_relative_to(path.resolve()):
            raise ToolError(f"the sandbox may not read {path}, which holds the worker's keys; name a narrower folder")
    return path
