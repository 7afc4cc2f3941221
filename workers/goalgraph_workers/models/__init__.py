"""Calling models. Importing Pydantic AI takes seconds, so only tasks that need a model import this."""

import os

# The product calls no one unasked.
os.environ.setdefault("PYDANTIC_AI_NO_VERSION_CHECK", "1")
os.environ.setdefault("PYDANTIC_AI_NO_BANNER", "1")
