--!strict
-- The Ledger that a loading game gets. It notes each store's options, and touches no datastore.

local host: any = ...

local REASONS = "Refused Busy Spent Unresolved Closed Backlog Full Invalid Behind Held"

local capture = {}

local function copy(value: any, copies: { [any]: any }, isBare: boolean?): any
	if type(value) ~= "table" or copies[value] then
		return if type(value) == "table" then copies[value] else value
	end
	local fresh = if isBare then {} else table.clone(value)
	copies[value] = fresh
	for key, inner in next, value do
		rawset(fresh, key, copy(inner, copies, isBare))
	end
	return fresh
end

function capture.withoutMetatables(value: any): any
	return copy(value, {}, true)
end

local function vet(value: any, path: string, seen: { [any]: boolean })
	local standIn = host.use("standIn")
	local description = standIn.describe(value) or (standIn.caused(value) and value)
	if description then
		error(`{path} comes from {description}, which is not available outside Roblox`, 0)
	elseif type(value) == "table" and not seen[value] then
		seen[value] = true
		for key, inner in next, value do
			vet(key, `a key of {path}`, seen)
			vet(inner, `{path}.{key}`, seen)
		end
	end
end

-- Throws if a stand-in is among a store's options.
function capture.vet(options: any)
	vet(options, "the store's options", {})
end

local function new(options: any): any
	if host.phase ~= "loading" then
		host.use("standIn").touch("Ledger.New")
		error("this server has been given no Ledger", 2)
	end
	capture.vet(options)
	if type(options) ~= "table" or type(options.Name) ~= "string" then
		error("Ledger.New takes a table of options with a Name", 2)
	end
	local store = host.use("standIn").new(`the store {options.Name}`, "no store is open while a record is folded")
	for _, earlier in host.captured do
		if earlier.options.Name == options.Name then
			-- A module that no script requires, such as a test's fixture, does not run in the game.
			return if host.role == "spare" then store else error(`there is already a store named {options.Name}`, 2)
		end
	end
	local builders = {}
	for _, frame in host.use("frames").of(coroutine.running()) do
		table.insert(builders, frame.file)
		if frame.isTopLevel then
			break
		end
	end
	table.insert(host.captured, { options = copy(options, {}), builders = builders })
	return store
end

-- Takes what the file that was named returned. Options there win over any store that its requires built, but not over
-- its own call of Ledger.New: a module may export its Reducer for tests.
function capture.noteReturned(fine: boolean, options: any)
	if not fine or type(options) ~= "table" or rawget(options, "Reducer") == nil then
		return
	end
	for _, store in host.captured do
		if table.find(store.builders, host.use("scripts").started[1].file) then
			return
		end
	end
	host.captured = { { options = options, builders = {} } }
end

local reasons = {}
for _, reason in string.split(REASONS, " ") do
	reasons[reason] = reason
end

local ledger: { [string]: any } = { New = new, Reason = table.freeze(reasons) }
for _, call in { "UseMock", "UseReal", "UseClock", "Sweep", "CloseAll" } do
	ledger[call] = function()
		return host.use("standIn").lack(`Ledger.{call}()`)
	end
end
capture.ledger = table.freeze(ledger)

return capture
