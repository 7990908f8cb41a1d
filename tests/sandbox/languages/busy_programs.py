"""A program that asks for many components while the plugin is busy."""

import subprocess
import sys
import time

import grpc

from kubeauth.pulumi_internals import provider_pb2, provider_pb2_grpc

# gRPC cancels a request that has waited 30 seconds. A first import of an SDK can take that long.
SLOW_PLUGIN = """
import time
from kubeauth.provider import construction, plugin

async def construct(self, request):
    time.sleep(33 if request.name == "first" else 0)
    return plugin.provider_pb2.ConstructResponse(urn=request.name)

construction.Program.construct = construct
plugin.main()
"""


def test_no_request_is_dropped_while_an_sdk_is_imported():
    command = [sys.executable, "-c", SLOW_PLUGIN, "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as plugin:
        try:
            address = f"127.0.0.1:{int(plugin.stdout.readline())}"
            stub = provider_pb2_grpc.ResourceProviderStub(grpc.insecure_channel(address))
            asked = {}
            for name in ("first", "second", "third", "fourth"):
                asked[name] = stub.Construct.future(provider_pb2.ConstructRequest(name=name))
                time.sleep(0.5)
            assert [each.result().urn for each in asked.values()] == list(asked)
        finally:
            plugin.kill()
