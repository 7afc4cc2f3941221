"""The profile of a capable model, which makes its own tool calls and is shown everything."""

from goalgraph_workers.profiles.guides import Profile
from goalgraph_workers.profiles.native.agent import NativeAgent
from goalgraph_workers.profiles.native.call_form import NativeCalls
from goalgraph_workers.profiles.native.planner import NativePlanner

NATIVE = Profile(call_form=lambda _: NativeCalls(), agent=NativeAgent(), planner=NativePlanner())
