"""Adds the shared package and the licence, which lie outside this folder, to a build of goalgraph-client."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BorrowFromRepository(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if (Path(self.root) / "goalgraph_shared").is_dir():
            # This is an unpacked source distribution, which has both already.
            return
        repository = Path(self.root).parent
        build_data["force_include"][str(repository / "shared" / "goalgraph_shared")] = "goalgraph_shared"
        licence = str(repository / "LICENSE")
        if self.target_name == "wheel":
            build_data["extra_metadata"][licence] = "LICENSE"
        else:
            build_data["force_include"][licence] = "LICENSE"
