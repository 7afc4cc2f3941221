"""Test your tools and plans on a small real service, with a scripted model. The product never uses either."""

from goalgraph.testing.scripted_model import HttpFault, ModelCall, Reply, ScriptedModel, accept, call, finish, propose
from goalgraph.testing.stack import Stack

__all__ = ["HttpFault", "ModelCall", "Reply", "ScriptedModel", "Stack", "accept", "call", "finish", "propose"]
