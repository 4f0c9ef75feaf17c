# SPDX-License-Identifier: BSD-3-Clause

"""What the tests of operating share: endless traffic, signals, and the metrics page."""

import http.client
import json
import re
import signal

import live
import support

METRICS = "--metrics=127.0.0.1:0"


def request(address, method="GET", path="/metrics", body=None):
    connection = http.client.HTTPConnection(*address, timeout=support.TIMEOUT_S)
    try:
        connection.request(method, path, body)
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


def metrics_address(run):
    host, port = re.search(r"metrics at http://\[?([\w.:]+)\]?:(\d+)/", run.text).groups()
    return host, int(port)


def scrape(run):
    """Each sample's value, by its name with its labels."""
    lines = request(metrics_address(run))[1].decode().splitlines()
    samples = (line.rpartition(" ") for line in lines if not line.startswith("#"))
    return {name.removeprefix("warpline_"): float(value) for name, _, value in samples}


class Case(live.Case):
    def endless_ports(self, frames):
        """Port 0 receives these frames in a loop, and port 1 discards what it is sent."""
        self.capture(frames, "loop.pcap")
        return ["net_pcap0,rx_pcap=loop.pcap,infinite_rx=1", "net_null0,no-rx=1"]

    def reload(self, run, number=signal.SIGUSR2, outcome="reloaded the rules"):
        start = len(run.text)
        run.process.send_signal(number)
        run.expect(outcome, start)
        return run.text[start:]

    def events(self, name="eve.json"):
        """The whole lines so far."""
        path = self.dir / name
        text = path.read_text() if path.exists() else ""
        return [json.loads(line) for line in text.split("\n")[:-1]]

    def await_more(self, run, name):
        before = scrape(run)[name]
        self.wait_until(lambda: scrape(run)[name] > before, f"{name} to rise")
