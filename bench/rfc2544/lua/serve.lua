-- SPDX-License-Identifier: BSD-3-Clause

-- Runs inside Pktgen and does the trials that the runner asks for, until "quit" or the runner's end.
--
-- The pipe "requests" has a line for each trial: frames a second in each direction, its seconds, the
-- seconds to wait after it, and 1 to measure latency. Each gets a line of JSON in the pipe "replies".

local requests = assert(io.open("requests", "r"))
local replies = assert(io.open("replies", "w"))

local function json(value)
	if type(value) == "string" then
		return '"' .. value:gsub('[%c"\\]', " ") .. '"'
	elseif type(value) ~= "table" then
		return tostring(value)
	end
	local parts = {}
	for key, item in pairs(value) do
		parts[#parts + 1] = (type(key) == "string" and json(key) .. ":" or "") .. json(item)
	end
	local is_list = value[1] or #parts == 0
	return (is_list and "[%s]" or "{%s}"):format(table.concat(parts, ","))
end

local function reply(value)
	replies:write(json(value), "\n")
	replies:flush()
end

local function numbers(text)
	local list = {}
	for word in text:gmatch("%S+") do
		list[#list + 1] = assert(tonumber(word))
	end
	return list
end

local function serve()
	local trial = dofile(os.getenv("RFC2544_SCRIPTS") .. "/trial.lua")
	local rig = {
		senders = numbers(os.getenv("RFC2544_SENDERS")),
		queues = tonumber(os.getenv("RFC2544_QUEUES")),
	}

	reply(trial.prepare(rig))
	for line in requests:lines() do
		if line == "quit" then
			break
		end
		local pps, seconds, drain_seconds, probes = table.unpack(numbers(line))
		reply(trial.run(rig, pps, seconds, drain_seconds, probes == 1))
	end
end

-- Pktgen takes the user's locale, in which a number may be written with a comma.
os.setlocale("C", "numeric")
local ok, message = pcall(serve)
if not ok then
	reply({ error = tostring(message) })
end
pktgen.quit()
