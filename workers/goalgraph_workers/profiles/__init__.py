"""A profile holds all that differs between a model with native tool calls and one that is held to a grammar.

The planner and the agent loop call the profile of their model, and never ask which one it is.
"""

from goalgraph_workers.models.endpoints import Endpoint
from goalgraph_workers.models.turns import CallForm
from goalgraph_workers.profiles.constrained import CONSTRAINED
from goalgraph_workers.profiles.guides import Profile
from goalgraph_workers.profiles.native import NATIVE

_PROFILES = {"native": NATIVE, "constrained": CONSTRAINED}


def profile_of(endpoint: Endpoint) -> Profile:
    return _PROFILES[endpoint.tool_calls]


def call_form_of(endpoint: Endpoint) -> CallForm:
    return profile_of(endpoint).call_form(endpoint)
