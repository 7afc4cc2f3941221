"""The schema. What SQL filters on is a column; the rest of a record is JSON text in `body`.

Text rather than JSONB, which refuses NUL and reorders keys, so that both databases give back what went in.
Importing this package loads every module in it, so that `SQLModel.metadata` is complete.
"""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
