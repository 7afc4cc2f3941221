"""The profile of a model without tool calls, which writes one call as JSON that a grammar constrains.

Such a model is usually small. It fills in whatever it is shown, so it is shown little, and code supplies the rest.
A device here speaks of models and tools in general, and never of the subject or the wording of a goal.
"""

from goalgraph_workers.profiles.constrained.agent import ConstrainedAgent
from goalgraph_workers.profiles.constrained.call_form import ConstrainedCalls
from goalgraph_workers.profiles.constrained.planner import ConstrainedPlanner
from goalgraph_workers.profiles.guides import Profile

CONSTRAINED = Profile(
    call_form=lambda endpoint: ConstrainedCalls(takes_free_text=endpoint.is_local),
    agent=ConstrainedAgent(),
    planner=ConstrainedPlanner(),
)
