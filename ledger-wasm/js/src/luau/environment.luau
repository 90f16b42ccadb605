--!strict
--!optimize 2
-- What globals.ts makes a game's globals of, and the deep freeze that depends on them.

local parts = ...
local debug, error, getmetatable, newproxy, next, pcall = debug, error, getmetatable, newproxy, next, pcall
local rawequal, setmetatable, string, table, type = rawequal, setmetatable, string, table, type

type Table = { [any]: any }

local USES = "__index __newindex __call __iter __len __concat __tostring __add __sub __mul __div __lt __le"

local freezeOne, isFrozen = table.freeze, table.isfrozen
local environment = {
	-- Why the game's code was stopped. It is kept here, where `pcall` cannot clear it.
	halt = nil :: string?,
}

-- What a game gets for a global that only Roblox has.
function parts.standIn(name: string): any
	local function halt(_: any, key: any)
		local source, line = debug.info(2, "sl")
		-- A bundle has stand-ins of its own, and stops the game by asking for `game["<why>"]`.
		local cause = type(key) == "string" and string.match(key, "^<(.*)>$")
		environment.halt = environment.halt
			or cause
			or `{source}:{line}: the game uses {name}, which only Roblox has: run what ledger bundle writes instead`
		error(environment.halt, 0)
	end
	local standIn = newproxy(true)
	for use in string.gmatch(USES, "%S+") do
		getmetatable(standIn)[use] = halt
	end
	return standIn
end

function parts.nothing() end

function parts.extended(library: Table, additions: Table): Table
	for name, member in library do
		additions[name] = additions[name] or member
	end
	return freezeOne(additions)
end

-- Tables that the game froze, which may hold writable ones. Every other frozen table is frozen throughout.
local shallow: { [Table]: boolean } = setmetatable({}, { __mode = "k" }) :: any
local anyShallow = false

parts.table = parts.extended(table, {
	freeze = function(target: Table): Table
		freezeOne(target)
		shallow[target], anyShallow = true, true
		return target
	end,
})

local NOTHING = {}
local found = false
-- Until a state has held one, `==` and indexing can run none of the game's code.
local anyMetatable = false

local function withoutMetatables(source: Table): Table
	local plain = {}
	for key, value in next, source do
		plain[key] = if getmetatable(value) == nil then value else nil
	end
	return plain
end

local function enter(target: Table, before: Table, watched: { [Table]: boolean }?)
	local hasMetatable = getmetatable(target) ~= nil
	anyMetatable = anyMetatable or hasMetatable
	if anyShallow and shallow[target] then
		shallow[target] = nil
	elseif not hasMetatable then
		freezeOne(target)
	elseif not pcall(freezeOne, target) then
		-- A game server then has no state at all.
		environment.halt = environment.halt or "the state holds a table with a protected metatable, which cannot be frozen"
		return
	end
	if anyMetatable then
		before = withoutMetatables(before)
	end
	for key, child in next, target do
		-- Comparing is one instruction, where asking whether a table is frozen is a call.
		local old = before[key]
		if child == old or type(child) ~= "table" then
			continue
		elseif not isFrozen(child) or (anyShallow and shallow[child]) then
			enter(child, if type(old) == "table" then old else NOTHING, watched)
		elseif watched and watched[child] then
			found = true
		end
	end
end

parts.environment = environment
parts.freezeOne = freezeOne

-- Freezes every table reachable from `value`, given a state `before` it that is frozen throughout. Gives whether a
-- `watched` table is now somewhere that it was not, the top included.
function parts.freeze(value: any, before: Table?, watched: { [Table]: boolean }?): boolean
	found = watched ~= nil and watched[value] == true and not rawequal(value, before)
	if type(value) == "table" and (not isFrozen(value) or shallow[value]) then
		enter(value, before or NOTHING, watched)
	end
	return found
end
