# SPDX-License-Identifier: BSD-3-Clause

"""What a generator is connected to, and the CPUs and memory that each program gets."""

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .options import PCI_ADDRESS, Options
from .program import Program

# The speed that a vhost link reports. It only sets the first rate that is tried.
VHOST_MBPS = 100_000
DESCRIPTORS = 1024
PRIVATE = ["--no-shconf", "--no-telemetry"]


def lcore_args(count: int, cpus: list[int], pinned: bool) -> list[str]:
    if pinned:
        return ["--lcores", ",".join(f"{lcore}@{cpus[lcore]}" for lcore in range(count))]
    return ["--lcores", f"(0-{count - 1})@({','.join(map(str, cpus))})"]


def pci_number(device: str) -> int:
    return int(re.sub("[:.]", "", device.partition(",")[0]), 16)


@dataclass
class Rig:
    options: Options
    folder: Path  # for sockets, pipes and the frames

    @property
    def env(self) -> dict[str, str]:
        return {"RUNTIME_DIRECTORY": str(self.folder)}

    @property
    def devices(self) -> list[str]:
        return self.options.port or [
            f"net_virtio_user{port},path={self.folder}/vhost{port},queues={self.options.queues},"
            f"queue_size={DESCRIPTORS},speed={VHOST_MBPS}"
            for port in (0, 1)
        ]

    @property
    def has_nics(self) -> bool:
        return bool(PCI_ADDRESS.match(self.devices[0]))

    @property
    def ports(self) -> tuple[int, int]:
        """DPDK's numbers for the first device and the second. It numbers NICs by address."""
        if self.has_nics and pci_number(self.devices[0]) > pci_number(self.devices[1]):
            return 1, 0
        return 0, 1

    def generator_eal(self, megabytes: int) -> list[str]:
        """The EAL's options for the generator, which needs so much memory."""
        options = self.options
        if self.has_nics:
            devices = ["--in-memory", "--no-telemetry", *(f"--allow={nic}" for nic in self.devices)]
        else:
            devices = [*PRIVATE, "--no-huge", "-m", str(megabytes), "--no-pci"]
            devices += [f"--vdev={device}" for device in self.devices]
        lcores = lcore_args(options.generator_lcores, options.cpus, options.pinned)
        return [*lcores, *devices, *options.eal]

    @contextlib.contextmanager
    def warpline(self) -> Iterator[Program]:
        """Run warpline behind two vhost ports. Its statistics are ready afterwards."""
        options = self.options
        cpus = options.cpus[options.generator_lcores :] if options.pinned else options.cpus
        command = [options.warpline, *lcore_args(1 + options.workers, cpus, options.pinned)]
        command += [*PRIVATE, "--no-pci", "--no-huge", "-m", str(768 + 256 * options.lanes)]
        for port in (0, 1):
            (socket := self.folder / f"vhost{port}").unlink(missing_ok=True)
            command += [f"--vdev=net_vhost{port},iface={socket},queues={options.queues}"]
        command += ["--", f"--rxq={options.lanes}", *options.warpline_args]
        command += ["--stats", self.folder / "stats.json"]
        program = Program("warpline", command, options.out / "warpline.log", self.env)
        try:
            program.wait_until(lambda: "forwarding on" in program.text)
            yield program
            program.check()
        finally:
            program.stop()
        if program.process.returncode:
            raise program.failure(f"ended with status {program.process.returncode}")

    def warpline_stats(self) -> dict[str, object]:
        stats = json.loads((self.folder / "stats.json").read_text())
        return {key: stats[key] for key in ("engine", "received", "forwarded", "dropped")}
