"""`pulumi-resource-kubeauth`, the program that Pulumi starts and asks for each component."""

import argparse
import asyncio
import os
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import grpc
import pulumi
from google.protobuf.empty_pb2 import Empty

from kubeauth.extras import MissingExtra
from kubeauth.provider import construction, inputs, names
from kubeauth.pulumi_internals import plugin_pb2, provider_pb2, provider_pb2_grpc

_THREADS = 256
"""Each resource holds one for as long as it takes to create."""
_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.so_reuseport", 0),
    # While an SDK is imported, no request is picked up. gRPC would cancel those after 30 seconds.
    ("grpc.server_max_unrequested_time_in_server", 3600),
]
_BY_HAND = 'Pulumi starts this plugin itself. The manual\'s page "Other languages" says how to use it.'


class Plugin(provider_pb2_grpc.ResourceProviderServicer):
    """The method names are those of Pulumi's protocol."""

    def __init__(self, program: construction.Program):
        self._program = program

    async def GetPluginInfo(self, request: Any, context: Any) -> Any:
        return plugin_pb2.PluginInfo(version=inputs.schema()["version"])

    async def GetSchema(self, request: Any, context: Any) -> Any:
        return provider_pb2.GetSchemaResponse(schema=names.SCHEMA_FILE.read_text("utf-8"))

    async def Configure(self, request: Any, context: Any) -> Any:
        return provider_pb2.ConfigureResponse(acceptSecrets=True, acceptResources=True, acceptOutputs=True)

    async def Construct(self, request: Any, context: Any) -> Any:
        try:
            return await self._program.construct(request)
        except (pulumi.RunError, MissingExtra) as error:
            message = str(error)
        except Exception as error:
            message = f"{error}\n{''.join(traceback.format_tb(error.__traceback__))}"
        return await context.abort(grpc.StatusCode.UNKNOWN, message)

    async def Cancel(self, request: Any, context: Any) -> Any:
        return Empty()


async def _serve(engine: str, is_mocked: bool) -> None:
    loop: Any = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(_THREADS))
    loop.set_task_factory(construction.new_task)
    server = grpc.aio.server(options=_OPTIONS)
    protocol: Any = provider_pb2_grpc
    protocol.add_ResourceProviderServicer_to_server(
        Plugin(construction.Program(engine, is_mocked=is_mocked)), server
    )
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    print(port, flush=True)
    if is_mocked:
        await asyncio.to_thread(sys.stdin.read)  # which ends with the check, even one that is killed
        os._exit(0)
    await server.wait_for_termination()


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="pulumi-resource-kubeauth", description=_BY_HAND, allow_abbrev=False
    )
    parser.add_argument("engine", nargs="?", help="the address of Pulumi's engine")
    parser.add_argument("--mocks", action="store_true", help="that address is of `kubeauth check`")
    for flag in ("--tracing", "-v"):  # Pulumi's own, whose values are no address
        parser.add_argument(flag, help=argparse.SUPPRESS)
    arguments, _ = parser.parse_known_args()
    if arguments.engine is None:
        sys.exit(_BY_HAND)
    with suppress(KeyboardInterrupt):
        asyncio.run(_serve(arguments.engine, arguments.mocks))
