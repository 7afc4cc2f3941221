"""The built-in tools. They are declared as users declare theirs, and every module here is loaded."""

import pkgutil

BUILTIN_MODULES = [f"{__name__}.{module.name}" for module in pkgutil.iter_modules(__path__)]
