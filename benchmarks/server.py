"""Measures `hybridmt serve` on loopback, beside the same model in the calling process.

    python benchmarks/server.py latency MODEL SOURCE_FILE     time added to one segment
    python benchmarks/server.py throughput MODEL SOURCE_FILE  32 clients against one batch
    python benchmarks/server.py load MODEL SOURCE_FILE        errors and memory over ten minutes

The translation memory is off, so that every line is translated. Each response is compared with the
translation of its line in the calling process.
"""

import argparse
import asyncio
import json
import re
import statistics
import subprocess
import sys
import time
import xmlrpc.client
from contextlib import contextmanager
from itertools import count
from urllib.parse import urlencode

import psutil
from measure import BYTES_PER_MEGABYTE

import hybridmt
from hybridmt.runtime.garbage_collection import enable_gc_tuning
from hybridmt.storage.files import read_lines

CLIENT_COUNT = 32
PROTOCOLS = ("libretranslate", "apertium", "moses")
WARM_UP_LINE_COUNT = 20
MEMORY_SAMPLE_COUNT = 10


class Connection:
    """A keep-alive HTTP connection. It is minimal, since it shares the cores with the server."""

    def __init__(self, languages, reader, writer):
        self._languages = languages
        self._reader = reader
        self._writer = writer

    async def translate_line(self, line, protocol="libretranslate"):
        """Return the server's translation of `line`, requested in `protocol`."""
        source, target = self._languages
        if protocol == "libretranslate":
            body = json.dumps({"q": line, "source": source, "target": target})
            return json.loads(await self._send_request("POST /translate", body))["translatedText"]
        if protocol == "apertium":
            query = urlencode({"q": line, "langpair": f"{source}|{target}"})
            record = json.loads(await self._send_request(f"GET /translate?{query}"))
            return record["responseData"]["translatedText"]
        body = xmlrpc.client.dumps(({"text": line},), "translate")
        return xmlrpc.client.loads(await self._send_request("POST /RPC2", body))[0][0]["text"]

    def close(self):
        """Close the connection."""
        self._writer.close()

    async def _send_request(self, method_and_path, body=""):
        content = body.encode()
        head = f"{method_and_path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(content)}"
        self._writer.write(head.encode() + b"\r\n\r\n" + content)
        response_head = await self._reader.readuntil(b"\r\n\r\n")
        length = int(re.search(rb"content-length: (\d+)", response_head)[1])
        response_body = await self._reader.readexactly(length)
        if not response_head.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(response_body.decode())
        return response_body


class Benchmark:
    """The `server` process on `port`, and the same `model` in this process with `system`."""

    def __init__(self, server, port, model, system):
        self._server = server
        self._port = port
        self._model = model
        self._system = system

    def translate_locally(self, lines):
        """Return the translations of `lines` as one batch."""
        results = self._model.translate(lines, self._system, use_model_memory=False)
        return list(map(str, results))

    async def connect(self):
        """Return a new `Connection` to the server."""
        streams = await asyncio.open_connection("127.0.0.1", self._port)
        return Connection(self._model.languages, *streams)

    async def warm_up(self, lines):
        """Translate `lines` in both processes, so that both have loaded their data."""
        connection = await self.connect()
        for line in lines:
            self.translate_locally([line])
            await connection.translate_line(line)

    async def measure_latency(self, lines):
        """Print, for each protocol, how much longer a line takes through the server."""
        connection = await self.connect()
        for index, protocol in enumerate(PROTOCOLS):
            local_times, added_times = [], []
            difference_count = 0
            added_cpu_seconds = -get_cpu_seconds(self._server)
            for line in lines[index :: len(PROTOCOLS)]:
                start_time, start_cpu_time = time.perf_counter(), time.process_time()
                (expected,) = self.translate_locally([line])
                added_cpu_seconds -= time.process_time() - start_cpu_time
                middle_time = time.perf_counter()
                difference_count += await connection.translate_line(line, protocol) != expected
                local_times.append(1000 * (middle_time - start_time))
                added_times.append(1000 * (time.perf_counter() - middle_time) - local_times[-1])
            added_cpu_seconds += get_cpu_seconds(self._server)
            print(
                f"{protocol:15} median {statistics.median(local_times):6.2f} ms in process,"
                f" {statistics.median(added_times):+5.2f} ms by the server"
                f" (90th percentile {statistics.quantiles(added_times, n=10)[-1]:+5.2f},"
                f" mean CPU time {1000 * added_cpu_seconds / len(local_times):+5.2f});"
                f" {difference_count} of {len(local_times)} differ"
            )

    async def measure_throughput(self, lines):
        """Print the speed of `CLIENT_COUNT` clients with one line per request, and of one batch."""
        start_time, start_cpu_time = time.perf_counter(), time.process_time()
        expected = self.translate_locally(lines)
        batch_seconds = time.perf_counter() - start_time
        batch_cpu_seconds = time.process_time() - start_cpu_time

        pending_lines = iter(enumerate(lines))
        translations = [None] * len(lines)

        async def run_client():
            connection = await self.connect()
            for index, line in pending_lines:
                translations[index] = await connection.translate_line(line)

        start_time, start_cpu_time = time.perf_counter(), get_cpu_seconds(self._server)
        await asyncio.gather(*(run_client() for _ in range(CLIENT_COUNT)))
        seconds = time.perf_counter() - start_time
        cpu_seconds = get_cpu_seconds(self._server) - start_cpu_time
        difference_count = sum(a != b for a, b in zip(translations, expected, strict=True))
        print(f"batch  {len(lines) / batch_seconds:7.1f} lines/s {batch_cpu_seconds:6.2f} CPU s")
        print(f"server {len(lines) / seconds:7.1f} lines/s {cpu_seconds:6.2f} CPU s")
        print(
            f"ratio  {batch_seconds / seconds:.0%} by wall time,"
            f" {batch_cpu_seconds / cpu_seconds:.0%} by CPU time;"
            f" {difference_count} of {len(lines)} differ"
        )

    async def measure_load(self, lines, seconds, requests_per_second):
        """Cycle through `lines` and the protocols for `seconds`; print errors and memory use.

        Every tenth request opens a new connection.
        """
        expected = self.translate_locally(lines)
        request_numbers = count()
        errors = []
        start_time, start_cpu_time = time.monotonic(), get_cpu_seconds(self._server)
        request_count = int(seconds * requests_per_second)

        async def run_client():
            connection = await self.connect()
            while (number := next(request_numbers)) < request_count:
                await asyncio.sleep(start_time + number / requests_per_second - time.monotonic())
                index = number % len(lines)
                try:
                    if number % 10 == 0:
                        connection.close()
                        connection = await self.connect()
                    protocol = PROTOCOLS[(number + number // len(lines)) % len(PROTOCOLS)]
                    if await connection.translate_line(lines[index], protocol) != expected[index]:
                        errors.append(f"line {index + 1} differs in {protocol}")
                except Exception as error:
                    errors.append(repr(error))

        async def sample_memory():
            for _ in range(MEMORY_SAMPLE_COUNT):
                await asyncio.sleep(seconds / MEMORY_SAMPLE_COUNT)
                memory = self._server.memory_info()
                print(
                    f"{time.monotonic() - start_time:4.0f} s"
                    f" {(memory.rss - memory.shared) / BYTES_PER_MEGABYTE:7.1f} MB unshared"
                    f" {self._server.num_fds():4} descriptors {len(errors):4} errors",
                    flush=True,
                )

        await asyncio.gather(sample_memory(), *(run_client() for _ in range(CLIENT_COUNT)))
        cpu_fraction = (get_cpu_seconds(self._server) - start_cpu_time) / seconds
        print(f"{request_count:,} requests, {cpu_fraction:.0%} of a core, {len(errors)} errors")
        print(*errors[:10], sep="\n")


def get_cpu_seconds(process):
    """Return the CPU time that `process` and its running children have used, on Linux."""
    # This is the clock ID of `clock_getcpuclockid`. The times of psutil are multiples of 10 ms.
    processes = [process, *process.children(recursive=True)]
    return sum(time.clock_gettime(~member.pid << 3 | 2) for member in processes)


@contextmanager
def start_server(serve_arguments, working_directory=None):
    """Yield the process and the port of a server with `serve_arguments`, in `working_directory`."""
    command = [sys.executable, "-m", "hybridmt", "serve", "--port", "0", *serve_arguments]
    with subprocess.Popen(
        command, cwd=working_directory, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            message = process.stderr.readline()
            if "Listening" not in message:
                sys.exit(message + process.stderr.read())
            yield psutil.Process(process.pid), int(message.rpartition(":")[2])
        finally:
            process.terminate()
            process.communicate()


async def run_benchmark(arguments):
    """Run the measurement that `arguments` select."""
    lines = list(dict.fromkeys(map(str.strip, read_lines(arguments.source))))
    lines = lines[: WARM_UP_LINE_COUNT + arguments.lines]
    runtime = hybridmt.Runtime(threads=arguments.threads)
    serve_arguments = ["--model", arguments.model, "--system", arguments.system, "--no-memory"]
    serve_arguments += ["--threads", str(arguments.threads)]
    with (
        start_server(serve_arguments) as (server, port),
        hybridmt.load(arguments.model, runtime) as model,
    ):
        benchmark = Benchmark(server, port, model, arguments.system)
        await benchmark.warm_up(lines[:WARM_UP_LINE_COUNT])
        lines = lines[WARM_UP_LINE_COUNT:]
        if arguments.measurement == "latency":
            await benchmark.measure_latency(lines)
        elif arguments.measurement == "throughput":
            await benchmark.measure_throughput(lines)
        else:
            await benchmark.measure_load(lines, arguments.seconds, arguments.rate)


def main():
    """Parse the command line, and run the measurement."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measurement", choices=["latency", "throughput", "load"])
    parser.add_argument("model")
    parser.add_argument("source")
    parser.add_argument("--system", default="smt")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--lines", type=int, default=1000, help="maximum number of distinct lines")
    parser.add_argument("--seconds", type=float, default=600, help="duration of the load")
    parser.add_argument("--rate", type=float, default=40, help="requests per second of the load")
    enable_gc_tuning()  # as in the command
    asyncio.run(run_benchmark(parser.parse_args()))


if __name__ == "__main__":
    main()
