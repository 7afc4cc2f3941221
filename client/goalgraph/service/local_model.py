"""The model server of an embedded service."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from goalgraph.service.deployment import Deployment


def model_environment(deployment: "Deployment") -> dict[str, str]:
    """What the deployment's processes need in order to find their model."""
    return {"GOALGRAPH_MODEL": deployment.settings.model} if deployment.settings.model else {}
