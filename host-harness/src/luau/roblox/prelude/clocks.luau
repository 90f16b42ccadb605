--!strict
-- Clocks and sources of randomness. Each tells the host that it was read, since a reducer must read none.

local host: any = ...
local realOs = host.os

local function reader(name: string, read: () -> number): () -> number
	return function()
		host.note(name)
		return read()
	end
end

local function wholeSeconds(): number
	return math.floor(host.now())
end

local osTime, osDateNow = reader("os.time", wholeSeconds), reader("os.date", wholeSeconds)

local os = { clock = reader("os.clock", host.elapsed), difftime = realOs.difftime }

function os.time(date: any): number
	return if date == nil then osTime() else realOs.time(date)
end

-- Roblox's servers keep UTC.
function os.date(format: string?, time: number?): any
	return realOs.date((string.gsub(format or "%c", "^!?", "!")), time or osDateNow())
end

local function lacking(name: string, members: { [any]: any }): any
	return table.freeze(setmetatable(members, {
		__index = function(_, key: any): any
			return host.use("standIn").lack(`{name}.{key}`, "we do not provide it")
		end,
	}))
end

local membersOf: { [any]: any } = setmetatable({}, { __mode = "k" }) :: any

local function kind(name: string, equal: any): (any) -> any
	local make: any
	return function(members)
		make = make or host.kind({
			__type = name,
			__eq = equal,
			__index = function(value: any, key: any): any
				return membersOf[value][key]
			end,
		})
		local value = make()
		membersOf[value] = lacking(name, members)
		return value
	end
end

local newDateTime = kind("DateTime", function(left: any, right: any): boolean
	return left.UnixTimestampMillis == right.UnixTimestampMillis
end)

local function fromMillis(time: number): any
	local millis = math.floor(time)
	local seconds = millis // 1000
	local function parts(): { [string]: number }
		local date = os.date("*t", seconds)
		local day = { Year = date.year, Month = date.month, Day = date.day }
		day.Hour, day.Minute, day.Second, day.Millisecond = date.hour, date.min, date.sec, millis % 1000
		return day
	end
	local function iso(): string
		return os.date("%Y-%m-%dT%H:%M:%SZ", seconds)
	end
	if seconds < 0 then
		return host.use("standIn").lack("a DateTime before 1970", "we do not provide it")
	end
	return newDateTime({
		UnixTimestamp = seconds,
		UnixTimestampMillis = millis,
		ToUniversalTime = parts,
		ToLocalTime = parts,
		ToIsoDate = iso,
	})
end

local dateTime = { fromUnixTimestampMillis = fromMillis }

function dateTime.now(): any
	host.note("DateTime.now")
	return fromMillis(host.now() * 1000)
end

function dateTime.fromUnixTimestamp(seconds: number): any
	return fromMillis(seconds * 1000)
end

function dateTime.fromUniversalTime(...: number?): any
	local year, month, day, hour, minute, second, millis = ...
	local date = { year = year or 1970, month = month or 1, day = day or 1 }
	date.hour, date.min, date.sec = hour or 0, minute or 0, second or 0
	return fromMillis((realOs.time(date) or -1) * 1000 + (millis or 0))
end

local newRandom = kind("Random")

local function random(seed: number?): any
	-- A seed promises Roblox's own sequence, which only a live script can do without.
	local name, why = "a seeded Random", "we cannot give Roblox's sequence"
	if seed ~= nil and host.phase ~= "live" then
		return host.use("standIn").lack(name, why)
	end
	local function draw(): number
		if seed ~= nil then
			host.use("standIn").touch(name, why)
		end
		host.note("Random")
		return host.random()
	end
	local members = {}
	function members.NextNumber(_: any, low: number?, high: number?): number
		return (low or 0) + draw() * ((high or 1) - (low or 0))
	end
	function members.NextInteger(_: any, low: number, high: number): number
		return math.floor(low) + math.floor(draw() * (math.floor(high) - math.floor(low) + 1))
	end
	function members.Shuffle(_: any, list: { any })
		for index = #list, 2, -1 do
			local other = members.NextInteger(nil, 1, index)
			list[index], list[other] = list[other], list[index]
		end
	end
	if seed == nil then
		host.note("Random")
	end
	return newRandom(members)
end

return {
	globals = {
		os = table.freeze(os),
		tick = reader("tick", host.now),
		time = reader("time", host.elapsed),
		elapsedTime = reader("elapsedTime", host.elapsed),
		DateTime = lacking("DateTime", dateTime),
		Random = lacking("Random", { new = random }),
	},
}
