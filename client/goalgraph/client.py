"""`Client` and `AsyncClient`. Their methods are the functions of `goalgraph.operations`."""

from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, Self

from pydantic import PrivateAttr

from goalgraph.errors import GoalNotSucceeded
from goalgraph.operations import administration, batches, files, goals, library, provenance, requests, schedules
from goalgraph.operations.calls import Operation
from goalgraph.operations.goals import delete
from goalgraph.transport import Arguments, AsyncTransport, SyncTransport, async_method, named_after, sync_method
from goalgraph_shared.contracts.views import GoalView


class _BoundGoal(GoalView):
    _client: Any = PrivateAttr()

    @classmethod
    def _bound(cls, client: object, operation: Operation[GoalView]) -> Operation[Self]:
        try:
            return cls._bind(client, (yield from operation))
        except GoalNotSucceeded as error:
            error.goal = cls._bind(client, error.goal)
            raise

    @classmethod
    def _bind(cls, client: object, view: GoalView) -> Self:
        goal = cls.model_validate(view.__dict__)
        goal._client = client
        return goal


class Goal(_BoundGoal):
    """A goal as it was when it was fetched."""

    def wait(self, timeout: float | None = None) -> "Goal":
        """The goal once it has succeeded. Otherwise raises a `GoalNotSucceeded` that carries it."""
        client: Client = self._client
        return client.wait(self.id, timeout)

    def cancel(self) -> "Goal":
        client: Client = self._client
        return client.cancel(self.id)


class AsyncGoal(_BoundGoal):
    """A goal as it was when it was fetched."""

    async def wait(self, timeout: float | None = None) -> "AsyncGoal":
        """The goal once it has succeeded. Otherwise raises a `GoalNotSucceeded` that carries it."""
        client: AsyncClient = self._client
        return await client.wait(self.id, timeout)

    async def cancel(self) -> "AsyncGoal":
        client: AsyncClient = self._client
        return await client.cancel(self.id)


def _sync_goal(operation: Callable[Arguments, Operation[GoalView]]) -> Callable[Concatenate[Any, Arguments], Goal]:
    def method(self: SyncTransport, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Goal:
        return self._run(Goal._bound(self, operation(*args, **kwargs)))

    return named_after(operation, method)


def _async_goal(
    operation: Callable[Arguments, Operation[GoalView]],
) -> Callable[Concatenate[Any, Arguments], Coroutine[Any, Any, AsyncGoal]]:
    async def method(self: AsyncTransport, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> AsyncGoal:
        return await self._run(AsyncGoal._bound(self, operation(*args, **kwargs)))

    return named_after(operation, method)


def _sync_goals(
    operation: Callable[Arguments, Operation[list[GoalView]]],
) -> Callable[Concatenate[Any, Arguments], list[Goal]]:
    def method(self: SyncTransport, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> list[Goal]:
        return [Goal._bind(self, each) for each in self._run(operation(*args, **kwargs))]

    return named_after(operation, method)


def _async_goals(
    operation: Callable[Arguments, Operation[list[GoalView]]],
) -> Callable[Concatenate[Any, Arguments], Coroutine[Any, Any, list[AsyncGoal]]]:
    async def method(self: AsyncTransport, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> list[AsyncGoal]:
        return [AsyncGoal._bind(self, each) for each in await self._run(operation(*args, **kwargs))]

    return named_after(operation, method)


class Client(SyncTransport):
    """Talks to a goalgraph service. One client may be shared between threads."""

    submit = _sync_goal(goals.submit)
    get = _sync_goal(goals.get)
    wait = _sync_goal(goals.wait)
    cancel = _sync_goal(goals.cancel)
    retry = _sync_goal(goals.retry)
    signal = _sync_goal(goals.signal)
    steer = _sync_goal(goals.steer)
    submit_many = _sync_goals(batches.submit_many)
    run_schedule = _sync_goal(schedules.run_schedule)
    save_schedule = sync_method(schedules.save_schedule)
    pause_schedule = sync_method(schedules.pause_schedule)
    resume_schedule = sync_method(schedules.resume_schedule)
    delete_schedule = sync_method(schedules.delete_schedule)
    schedule = sync_method(schedules.schedule)
    schedules = sync_method(schedules.schedules)
    refresh = _sync_goal(provenance.refresh)
    forecast = sync_method(provenance.forecast)
    compare = sync_method(provenance.compare)
    why = sync_method(provenance.why)
    export = sync_method(provenance.export)
    recipes = sync_method(library.recipes)
    recipe = sync_method(library.recipe)
    save_recipe = sync_method(library.save_recipe)
    delete_recipe = sync_method(library.delete_recipe)
    notes = sync_method(library.notes)
    delete_note = sync_method(library.delete_note)
    tasks = sync_method(goals.tasks)
    task = sync_method(goals.task)
    revisions = sync_method(goals.revisions)
    events = sync_method(goals.events)
    delete = sync_method(delete)
    prune = sync_method(administration.prune)
    create_key = sync_method(administration.create_key)
    revoke_key = sync_method(administration.revoke_key)
    list_keys = sync_method(administration.list_keys)
    list = sync_method(goals.goals)
    read_file = sync_method(files.read_file)
    scale = sync_method(administration.scale)
    queues = sync_method(administration.queues)
    save_files = sync_method(files.save_files)
    diff = sync_method(files.diff)
    approve = sync_method(requests.approve)
    reject = sync_method(requests.reject)
    answer = sync_method(requests.answer)
    requests = sync_method(requests.requests)


class AsyncClient(AsyncTransport):
    """`Client`, for asyncio."""

    submit = _async_goal(goals.submit)
    get = _async_goal(goals.get)
    wait = _async_goal(goals.wait)
    cancel = _async_goal(goals.cancel)
    retry = _async_goal(goals.retry)
    signal = _async_goal(goals.signal)
    steer = _async_goal(goals.steer)
    submit_many = _async_goals(batches.submit_many)
    run_schedule = _async_goal(schedules.run_schedule)
    save_schedule = async_method(schedules.save_schedule)
    pause_schedule = async_method(schedules.pause_schedule)
    resume_schedule = async_method(schedules.resume_schedule)
    delete_schedule = async_method(schedules.delete_schedule)
    schedule = async_method(schedules.schedule)
    schedules = async_method(schedules.schedules)
    refresh = _async_goal(provenance.refresh)
    forecast = async_method(provenance.forecast)
    compare = async_method(provenance.compare)
    why = async_method(provenance.why)
    export = async_method(provenance.export)
    recipes = async_method(library.recipes)
    recipe = async_method(library.recipe)
    save_recipe = async_method(library.save_recipe)
    delete_recipe = async_method(library.delete_recipe)
    notes = async_method(library.notes)
    delete_note = async_method(library.delete_note)
    tasks = async_method(goals.tasks)
    task = async_method(goals.task)
    revisions = async_method(goals.revisions)
    events = async_method(goals.events)
    delete = async_method(delete)
    prune = async_method(administration.prune)
    create_key = async_method(administration.create_key)
    revoke_key = async_method(administration.revoke_key)
    list_keys = async_method(administration.list_keys)
    list = async_method(goals.goals)
    read_file = async_method(files.read_file)
    scale = async_method(administration.scale)
    queues = async_method(administration.queues)
    save_files = async_method(files.save_files)
    diff = async_method(files.diff)
    approve = async_method(requests.approve)
    reject = async_method(requests.reject)
    answer = async_method(requests.answer)
    requests = async_method(requests.requests)
