# SPDX-License-Identifier: BSD-3-Clause

"""What the tests of live mode share: virtual ports, and programs that run on a terminal."""

import contextlib
import os
import pty
import re
import signal
import struct
import subprocess
import threading

import support

READY = "forwarding on"
PROMPT = "warpline> "
NULL_PORTS = ["net_null0,no-rx=1", "net_null1,no-rx=1"]


def eal_args(workers=1, megabytes=512):
    """No hugepages, no NIC, nothing shared with another process, and any CPU that we may use."""
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))))
    private = ["--no-huge", "--no-pci", "--no-shconf", "--no-telemetry"]
    return [*private, "-m", megabytes, "--lcores", f"(0-{workers})@({cpus})"]


def nic_statistics(text):
    """The latest figures of each port, from the layout that warpline and dpdk-testpmd share."""
    blocks = re.findall(r"NIC statistics for port (\d+) +#+(.*?)Throughput", text, re.DOTALL)
    return {
        int(port): {name: int(value) for name, value in re.findall(r"([\w-]+): +(\d+)", block)}
        for port, block in blocks
    }


class Console:
    """A program on a terminal of its own. `text` is all that it has shown."""

    def __init__(self, case, command):
        self.case = case
        self.text = ""
        self.master, self.terminal = pty.openpty()
        case.addCleanup(self.close)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.terminal)
        # The EAL makes a folder there.
        env = os.environ | {"RUNTIME_DIRECTORY": str(case.dir), "TERM": "xterm"}
        self.process = case.spawn(command, env=env, **streams)
        self.reader = threading.Thread(target=self.read, daemon=True)
        self.reader.start()

    def read(self):
        with contextlib.suppress(OSError):
            while chunk := os.read(self.master, 65536):
                self.text += chunk.decode(errors="replace")

    def hang_up(self):
        if self.terminal is not None:
            os.close(self.terminal)
            self.terminal = None
            self.reader.join()

    def close(self):
        self.hang_up()
        os.close(self.master)

    def type(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, words, start=0):
        def shown():
            if self.process.poll() is not None:
                self.hang_up()
                self.case.assertIn(words, self.text[start:], f"it has exited:\n{self.text}")
            return words in self.text[start:]

        self.case.wait_until(shown, repr(words))

    def ask(self, command):
        """Type a command at the prompt, and return what it shows."""
        start = len(self.text)
        self.type(command + "\n")
        self.expect("> ", start)
        return self.text[start:]

    def wait(self, status=0):
        self.process.wait(support.TIMEOUT_S)
        self.hang_up()
        self.case.assertEqual(self.process.returncode, status, self.text)
        return self.text

    def stop(self, number=signal.SIGINT):
        self.process.send_signal(number)
        return self.wait()


class Case(support.Case):
    def command(self, ports, *args, workers=1):
        vdevs = [f"--vdev={port}" for port in ports]
        return [*eal_args(workers), *vdevs, "--", *support.ENGINE_ARGS, *args]

    def start(self, ports, *args, workers=1, prefix=(), ready=READY):
        """Run warpline on these virtual devices, with --stats, until it is ready."""
        arguments = self.command(ports, "--stats", "stats.json", *args, workers=workers)
        console = Console(self, [*prefix, support.BIN, *arguments])
        console.expect(ready)
        return console

    def refused(self, arguments, *words, status=2):
        env = os.environ | {"RUNTIME_DIRECTORY": str(self.dir)}
        done = self.invoke(*arguments, status=status, env=env, stdout=subprocess.DEVNULL)
        for word in words:
            self.assertIn(word, done.stderr)

    def pcap_ports(self, *frames_of_ports):
        """Ports that each receive their frames once, and send into a file."""
        for port, frames in enumerate(frames_of_ports):
            self.capture(frames, f"rx{port}.pcap")
        return [
            f"net_pcap{port},rx_pcap=rx{port}.pcap,tx_pcap=tx{port}.pcap"
            for port in range(len(frames_of_ports))
        ]

    def sent(self, port):
        """The frames that a pcap port has sent so far."""
        try:
            return [packet.data for packet in support.read_pcap(self.dir / f"tx{port}.pcap")]
        except (IndexError, ValueError, struct.error):
            return []

    def await_sent(self, count, *ports):
        self.wait_until(lambda: sum(len(self.sent(p)) for p in ports) >= count, f"{count} frames")

    def await_traced(self, count):
        trace = self.dir / "trace.json"
        self.wait_until(lambda: trace.read_text().count("\n") >= count, f"{count} lines of trace")
