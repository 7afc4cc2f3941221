"""A plan as a person wrote it, in a file or as a function, so that an error can name its line."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from goalgraph_shared.contracts.plan import Plan
from goalgraph_shared.problems import InvalidInput, Problem


class WrittenPlan(ABC):
    @abstractmethod
    def parse(self) -> Plan:
        """Read the plan and check its fields, but not its references, schemas or expressions."""

    @abstractmethod
    def locate(self, problems: Sequence[Problem]) -> InvalidInput:
        """Make an error in which each problem begins with the file and the line."""

    def load(self) -> Plan:
        """Read the plan, and check all that can be checked without knowing the service's roles."""
        from goalgraph_shared.plans.validation import validate_plan  # A client alone lacks its libraries.

        plan = self.parse()
        try:
            validate_plan(plan, None)
        except InvalidInput as error:
            raise self.locate(error.problems) from None
        return plan

    def locate_submitted(self, error: InvalidInput) -> InvalidInput:
        """Give file and line to what the service found wrong with this plan."""
        in_plan = []
        for problem in error.problems:
            if problem.place[:1] == ("plan",):
                in_plan.append(Problem(problem.place[1:], problem.message))
        if not in_plan:
            return error
        return self.locate(in_plan)
