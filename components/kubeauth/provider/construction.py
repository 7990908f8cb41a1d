"""Runs a component for a program in another process, as if it were part of that program."""

import asyncio
from collections.abc import Coroutine, Mapping
from importlib import import_module
from typing import Any

import pulumi

from kubeauth import pulumi_internals
from kubeauth.component.declaration import waiting_for
from kubeauth.component.keywords import InputError, Keywords
from kubeauth.component.lineage import Lineage
from kubeauth.component.partial_view import REQUEST, Request
from kubeauth.component.update import Update
from kubeauth.facts import values
from kubeauth.facts.pulumi import state
from kubeauth.provider import history, inputs, names, options
from kubeauth.provider.references import References

_SDK_ARGUMENTS = ("clusterConfig",)
"""Outputs that a cloud's SDK takes as they are, and so have keys in Python's spelling."""


class Program:
    """What the components of one update share."""

    def __init__(self, engine: str, *, is_mocked: bool):
        self._engine, self._is_mocked = engine, is_mocked
        self._references = References()
        # A constructor that waits runs the event loop. Another must not start within it.
        self._turn = asyncio.Lock()

    async def construct(self, request: Any) -> Any:
        """The first error ends all that the component has begun, as it would end a Python program."""
        own = Request()
        REQUEST.set(own)
        work = asyncio.ensure_future(self._construct(request, own))
        try:
            await asyncio.wait([work, own.refusal], return_when=asyncio.FIRST_COMPLETED)
            if own.refusal.done():
                raise own.refusal.result()
            if work.cancelled():
                raise InputError(f"{request.name!r} needs a component that has failed.")
            return work.result()
        except BaseException:
            for task in own.tasks:
                task.cancel()
            raise

    async def _construct(self, request: Any, own: Request) -> Any:
        class_name = request.type.removeprefix(state.COMPONENT_PREFIX)
        keywords = Keywords.of_function(f"{class_name} {request.name!r}")
        resources = inputs.schema()["resources"]
        keywords.plain("type", request.type, values.one_of(list(resources)))
        spec = resources[request.type]
        component_class = getattr(import_module(spec["language"][names.PACKAGE]["module"]), class_name)

        await self._join(request)
        given = inputs.Inputs(keywords, self._references).keywords(request)
        opts = await options.of_component(request, self._references)
        await self._references.resolved()
        async with self._turn:
            update = Update.current(keywords.label)
        lineage = Lineage(update, request.type, request.name, opts)
        await history.catch_up(keywords, component_class, lineage, request.parent, given)
        async with self._turn:
            if not self._is_mocked:
                opts = waiting_for(own.settled(), opts)
            component = component_class(request.name, **given, opts=opts)
            own.is_declared = True

        outputs, sources = await pulumi_internals.serialized(_outputs(component, spec["properties"]))
        urn = await component.urn.future()
        response = pulumi_internals.provider_pb2.ConstructResponse(urn=urn, state=outputs)
        for key, found in sources.items():
            urns = {await each.urn.future() for each in found}
            response.stateDependencies[key].urns.extend(sorted(filter(None, urns)))
        await pulumi_internals.all_done()
        self._references.components[urn] = component
        return response

    async def _join(self, request: Any) -> None:
        settings = pulumi.runtime.Settings(
            project=request.project,
            stack=request.stack,
            organization=request.organization or "organization",
            dry_run=request.dryRun,
            monitor=request.monitorEndpoint,
            engine=self._engine,
        )
        if self._is_mocked:
            settings.monitor = _Mocks(settings.monitor)
        pulumi.runtime.configure(settings)
        pulumi.runtime.set_all_config(dict(request.config), list(request.configSecretKeys))
        root = (
            f"urn:pulumi:{request.stack}::{request.project}::{state.STACK}::{request.project}-{request.stack}"
        )
        await pulumi_internals.join_program(self._references.resource(root))


class _Mocks:
    """A monitor that the components do not take for an engine, so that they ask it for no state."""

    def __init__(self, monitor: object):
        self._monitor = monitor

    def __getattr__(self, name: str) -> Any:
        return getattr(self._monitor, name)


def new_task(loop: asyncio.AbstractEventLoop, coroutine: Coroutine[Any, Any, Any], **more: Any) -> Any:
    """The event loop's task factory. It tells a request of its tasks."""
    task = asyncio.Task(coroutine, loop=loop, **more)
    if request := REQUEST.get():
        request.watch(task)
    return task


def _outputs(component: pulumi.ComponentResource, properties: Mapping[str, Any]) -> dict[str, Any]:
    """One that needs another keyword is left out."""
    found = {key: getattr(component, names.snake_case(key), None) for key in properties}
    return {key: _camel_cased(each) if key in _SDK_ARGUMENTS else each for key, each in found.items()}


def _camel_cased(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {names.camel_case(key): _camel_cased(each) for key, each in value.items()}
