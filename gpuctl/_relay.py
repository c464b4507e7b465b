"""Stands between Pulumi and its Python host, so that a config can be larger than one environment variable.

The host gives the program all config in PULUMI_CONFIG, which Linux limits to 128 KiB. Every call passes through as it
is, except that `Run` gets our keys in a file. Secrets stay where they were.
"""

import concurrent.futures
import json
import pathlib
import signal
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import grpc
import psutil
from pulumi.runtime.proto import language_pb2

from gpu_platform.files import cache
from gpu_platform.settings import _sharing, stack

_RUN = "/pulumirpc.LanguageRuntime/Run"
_OPTIONS = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]


class _Relay(grpc.GenericRpcHandler):  # type: ignore[misc]
    def __init__(self, port: int) -> None:
        self._host = grpc.insecure_channel(f"127.0.0.1:{port}", _OPTIONS)

    def service(self, call: Any) -> Any:
        # On the wire, a single message is a stream of one.
        def forward(requests: Iterator[bytes], context: Any) -> Iterator[bytes]:
            send = self._host.stream_stream(call.method)
            try:
                if call.method == _RUN:
                    # Pulumi kills us as soon as it has the answer, so the file goes first.
                    with cache.scratch() as scratch:
                        answers = list(send(_without_our_keys(each, scratch / "config.json") for each in requests))
                    yield from answers
                else:
                    yield from send(requests)
            except grpc.RpcError as error:
                context.abort(error.code(), error.details())

        return grpc.stream_stream_rpc_method_handler(forward)


def _without_our_keys(message: bytes, file: pathlib.Path) -> bytes:
    request = language_pb2.RunRequest.FromString(message)
    plain = request.config.keys() - set(request.configSecretKeys)
    file.write_text(json.dumps({key: request.config.pop(key) for key in plain if key.startswith(f"{stack.PROJECT}:")}))
    request.config[_sharing.RELAYED] = str(file)
    request.ClearField("configPropertyMap")
    return bytes(request.SerializeToString())


def main() -> None:
    """Pulumi starts this in the host's place, and reads a port from its first line."""
    host = pathlib.Path(psutil.Process(psutil.Process().ppid()).exe()).with_name("pulumi-language-python")
    with subprocess.Popen([host, *sys.argv[1:]], stdout=subprocess.PIPE) as process:
        assert process.stdout
        # Pulumi asks a host to end this way. We end when the host has.
        signal.signal(signal.SIGINT, lambda number, _: process.send_signal(number))
        relay = _Relay(int(process.stdout.readline()))
        server = grpc.server(concurrent.futures.ThreadPoolExecutor(), [relay], options=_OPTIONS)
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        print(port, flush=True)
        # The program's own output comes this way.
        for line in process.stdout:
            sys.stdout.buffer.write(line)
            sys.stdout.flush()


if __name__ == "__main__":
    main()
