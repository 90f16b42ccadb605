--!strict
-- Reads the table that `Ledger.New` takes. The module checks the values.

local parts = ...
local error, table, type, utf8 = error, table, type, utf8

local function check(holds: boolean, name: string, wanted: string, found: any)
	if not holds then
		error(`{name} must be {wanted}, and is of type {type(found)}`, 0)
	end
end

local function text(options: any, name: string): string?
	local value = options[name]
	check(value == nil or (type(value) == "string" and utf8.len(value) ~= nil), name, "a UTF-8 string", value)
	return value
end

local function readMigrations(list: any): ({ string }, { any })
	local kinds, steps = {}, {}
	check(type(list) == "table", "Migrations", "a list with no gaps", list)
	for _ in list do
		local step = list[#steps + 1]
		local apply, compatible = step, nil
		if type(step) == "table" then
			apply, compatible = step.Apply, step.Compatible
		end
		local sound = type(apply) == "function" and (compatible == nil or type(compatible) == "boolean")
		check(sound, `migration {#steps + 1}`, "a function or { Apply = function, Compatible = boolean }", step)
		table.insert(kinds, if compatible then "Compatible" else "Breaking")
		table.insert(steps, apply)
	end
	return kinds, steps
end

-- Gives the definition, less its default, and the migrations' functions.
function parts.readOptions(options: any): (any, { any })
	check(type(options) == "table", "what the game's source returns", "the table that Ledger.New takes", options)
	check(options.Name ~= nil, "Name", "a string", nil)
	check(type(options.Reducer) == "function", "Reducer", "a function", options.Reducer)
	local keys = text(options, "Keys") or "Player"
	if keys ~= "Player" and keys ~= "String" then
		error(`Keys must be "Player" or "String", and is "{keys}"`, 0)
	end
	local kinds, steps = readMigrations(if options.Migrations == nil then {} else options.Migrations)
	local definition = {
		name = text(options, "Name"),
		keys = keys,
		balance = text(options, "Balance"),
		migrations = kinds,
		ledgerVersion = text(options, "LedgerVersion"),
	}
	return definition, steps
end
