# SPDX-License-Identifier: BSD-3-Clause

"""The prompt of -i."""

import termios

import live
import support
from support import udp_frame

ENDLESS_PORTS = ["net_null0", "net_null1"]


class Prompt(live.Case):
    def test_it_waits_for_start(self):
        self.file("rules.fw", "drop udp from any to any port 7\nallow any from any to any\n")
        ports = self.pcap_ports([udp_frame(7), udp_frame(7), udp_frame(53)], [])
        run = self.start(ports, "-i", "--firewall=rules.fw", ready=live.PROMPT)
        self.assertEqual(live.nic_statistics(run.ask("show stats"))[0]["RX-packets"], 0)
        self.assertIn("Not forwarding", run.ask("stop"))
        self.assertIn(live.READY, run.ask("start"))
        self.assertIn("Already", run.ask("start"))
        self.await_sent(1, 1)
        self.assertEqual(live.nic_statistics(run.ask("show port stats all"))[0]["RX-packets"], 3)
        self.assertIn("3 packets, 1 forwarded, 2 dropped", run.ask("stop"))
        self.assertRegex(run.ask("show hits"), r"firewall line 1: 2\s+firewall line 2: 1\s")
        run.type("quit\n")
        run.wait()
        self.assertEqual(self.stats()["received"], 3)

    def test_counters_go_on_across_starts(self):
        run = self.start(ENDLESS_PORTS, "-i", "-a", ready=live.PROMPT)
        received = 0

        def more_received():
            return live.nic_statistics(run.ask("show stats"))[0]["RX-packets"] > received

        for _ in range(3):
            self.wait_until(more_received, "packets")
            run.ask("stop")
            received = live.nic_statistics(run.ask("show stats"))[0]["RX-packets"]
            run.ask("start")
        run.stop()
        stats = self.stats()
        by_ports = sum(stats["counters"][f"port.{port}.rx_packets"] for port in (0, 1))
        self.assertEqual(stats["received"], by_ports)

    @support.cpu_only
    def test_a_bad_rule_file_can_be_corrected(self):
        self.file("rules.fw", "default allow\n")
        run = self.start(self.pcap_ports([], []), "-ia", "--firewall=rules.fw", ready=live.PROMPT)
        run.ask("stop")
        self.file("rules.fw", "\nalow any from any to any\n")
        self.assertIn("rules.fw:2:", run.ask("start"))
        self.file("rules.fw", "default drop\n")
        self.assertIn(live.READY, run.ask("start"))
        run.stop()

    @support.cpu_only
    def test_help_completion_and_mistakes(self):
        run = self.start(self.pcap_ports([]), "-i", ready=live.PROMPT)
        self.assertRegex(run.ask("he\t"), r"(?s)start .*stop .*show stats .*quit ")
        self.assertIn("not found", run.ask("launch"))
        run.type("\x04")
        run.wait()

    @support.cpu_only
    def test_a_signal_leaves_the_terminal_as_it_was(self):
        run = self.start(self.pcap_ports([]), "-i", ready=live.PROMPT)
        line_mode = termios.ICANON | termios.ECHO | termios.ISIG
        self.assertEqual(termios.tcgetattr(run.terminal)[3] & line_mode, termios.ISIG)
        run.process.terminate()
        self.assertEqual(run.process.wait(support.TIMEOUT_S), 0)
        self.assertEqual(termios.tcgetattr(run.terminal)[3] & line_mode, line_mode)

    @support.cpu_only
    def test_a_script_with_crlf_and_no_last_newline(self):
        arguments = self.command(self.pcap_ports([]), "-i")
        done = self.invoke(*arguments, input=b"start\r\n\r\nshow stats")
        self.assertIn(live.READY, done.stderr)
        self.assertRegex(done.stdout.decode(), "(?s)NIC statistics.*Accumulated")

    @support.cpu_only
    def test_a_script_is_echoed_without_its_keys(self):
        key = ":".join(["c7"] * 20)
        sa = f"sa out 77 aead_algo aes-128-gcm aead_key {key} mode transport"
        script = f"start\nedit ipsec {sa}\nedit {sa.upper()}\nreport ipsec\n"
        arguments = self.command(self.pcap_ports([]), "-i", "--ipsec", self.file("gw.cfg", ""))
        done = self.invoke(*arguments, input=script.encode())
        self.assertRegex(done.stdout.decode(), r'(?s)aead_key \.\.\..*report ipsec.*"spi":77')
        self.assertNotIn("c7:", (done.stdout.decode() + done.stderr).lower())


if __name__ == "__main__":
    support.main()
