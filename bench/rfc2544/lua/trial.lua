-- SPDX-License-Identifier: BSD-3-Clause

-- One RFC 2544 trial in Pktgen, between ports 0 and 1, each of which has a capture loaded.
-- `rig.senders` lists the ports that send, and `rig.queues` is how many queues each has.

local BURST = 32
local LINK_WAIT_S = 20
local COUNTER_PERIOD_S = 1.1 -- Pktgen reads the ports' counters once a second
local MAX_PROBES = 50000 -- that Pktgen's sampler holds, over all queues
local MIN_PROBE_GAP_US = 1000

local function wait(seconds)
	pktgen.delay(math.ceil(seconds * 1000))
end

-- Lua's own clocks give whole seconds, or CPU time. This one moves in hundredths of a second.
local function now()
	local file = assert(io.open("/proc/uptime"))
	local seconds = file:read("n")
	file:close()
	return seconds
end

-- Return within a millisecond of a tick, so that the time between two calls is that exact.
local function wait_for_tick(time)
	while true do
		local seconds = now()
		if seconds > time - 0.005 then
			return seconds
		end
		pktgen.delay(time - seconds > 0.1 and 50 or 1)
	end
end

local function link_mbps(port)
	local deadline = now() + LINK_WAIT_S
	repeat
		local mbps = pktgen.linkState(port)[tonumber(port)]:match("UP%-(%d+)")
		if mbps then
			return tonumber(mbps)
		end
		wait(0.1)
	until now() > deadline
	error("the link of port " .. port .. " is down", 0)
end

local function pace(port)
	return pktgen.portInfo(tostring(port))[port].info.tx_debug
end

-- In these releases all sending lcores take turns on one clock, though each is paced for its share.
local function shares_clock()
	local year, month = pktgen.info.Pktgen_Version:match("(%d+)%.(%d+)")
	local release = tonumber(year) * 100 + tonumber(month)
	return release >= 2303 and release <= 2405
end

-- Both ports get the rate, because an lcore paces all its ports by the first.
local function set_rate(rig, pps)
	pktgen.set("all", "rate", ("%.9f"):format(100 * pps / rig.line_pps))
	wait(0.05)
	if rig.queues > 1 and shares_clock() then
		pktgen.set("all", "cycles", pace(0).tx_cycles // rig.queues)
	end
end

local function read_counts(rig)
	local stats = pktgen.portStats("all", "port")
	local counts = { sent = {}, received = {}, missed = 0 }
	for i, port in ipairs(rig.senders) do
		counts.sent[i] = stats[port].opackets
		counts.received[i] = stats[1 - port].ipackets
		counts.missed = counts.missed + stats[1 - port].imissed
	end
	return counts
end

-- Two readings that agree are final. Only foreign traffic keeps them from ever doing so.
local function settled_counts(rig)
	local function key(counts)
		return table.concat(counts.sent, " ") .. " " .. table.concat(counts.received, " ")
	end

	local counts = read_counts(rig)
	for _ = 1, 5 do
		local earlier = counts
		wait(COUNTER_PERIOD_S)
		counts = read_counts(rig)
		if key(counts) == key(earlier) then
			break
		end
	end
	return counts
end

-- Pktgen slips stamped frames in among the others; the far port times them. Returns its files.
local function start_probes(rig, seconds)
	local files = {}
	local gap_us = math.max(MIN_PROBE_GAP_US, math.ceil(seconds * 1e6 * rig.queues / MAX_PROBES))

	pktgen.latency("all", "rate", gap_us)
	pktgen.latency("all", "enable")
	for i, port in ipairs(rig.senders) do
		files[i] = "latency" .. port .. ".txt"
		pktgen.latsampler_params(tostring(1 - port), "simple", MAX_PROBES, 1000000000, files[i])
		pktgen.latsampler(tostring(1 - port), "enable")
	end
	return files
end

local function stop_probes(rig)
	for _, port in ipairs(rig.senders) do
		pktgen.latsampler(tostring(1 - port), "disable")
	end
	pktgen.latency("all", "disable")
end

local trial = {}

function trial.prepare(rig)
	local mbps = math.min(link_mbps("0"), link_mbps("1"))
	pktgen.screen("off") -- only now, since it is the display that polls the links

	-- The probes take their addresses from here: the first sender's side is 198.18.0.0/16.
	for side, port in ipairs({ rig.senders[1], 1 - rig.senders[1] }) do
		pktgen.set_ipaddr(tostring(port), "src", ("198.%d.0.1/16"):format(17 + side))
		pktgen.set_ipaddr(tostring(port), "dst", ("198.%d.0.1"):format(20 - side))
	end
	pktgen.pcap("all", "enable")
	pktgen.set("all", "count", 0)
	pktgen.set("all", "txburst", BURST)
	pktgen.set("all", "rate", 100)
	rig.line_pps = pace(0).tx_pps
	return { version = pktgen.info.Pktgen_Version, link_mbps = mbps }
end

function trial.run(rig, pps, seconds, drain_seconds, probes)
	local senders = table.concat(rig.senders, ",")

	set_rate(rig, pps)
	local files = probes and start_probes(rig, seconds) or {}
	local before = read_counts(rig)

	local began = wait_for_tick(now() + 0.02)
	pktgen.start(senders)
	local ended = wait_for_tick(began + seconds)
	pktgen.stop(senders)

	wait(drain_seconds)
	local result = settled_counts(rig)
	if probes then
		stop_probes(rig)
	end
	for i in ipairs(rig.senders) do
		result.sent[i] = result.sent[i] - before.sent[i]
		result.received[i] = result.received[i] - before.received[i]
	end
	result.missed = result.missed - before.missed
	result.seconds = ended - began
	result.sample_files = files
	return result
end

return trial
