--!strict
--!optimize 2
-- Runs the game's reducer and migrations, and notes what they did.

local parts = ...
local coroutine, error, next, rawequal, rawget = coroutine, error, next, rawequal, rawget
local rawset, string, table, type = rawset, string, table, type
local ABSENT, describe, freeze, freezeOne = parts.mail.ABSENT, parts.mail.describe, parts.freeze, parts.freezeOne

type Table = { [any]: any }

type Additions = { field: string, amounts: { number } }
type Shortcuts = { setBack: { boolean }, sequels: { { additions: Additions?, names: Table, ops: { Table } } } }

local ERROR_BYTES_MAX = 500

-- Sets `entries` in the frozen `source`, or in a copy of it. The caller freezes the result.
function parts.patch(source: Table, entries: Table, inPlace: boolean): Table
	local patched = if inPlace then source else table.clone(source)
	if inPlace then
		parts.thaw(patched)
	end
	for key, value in entries do
		freeze(value)
		rawset(patched, key, if value == ABSENT then nil else value)
	end
	return patched
end

local function withBooks(result: Table, books: { any }): Table
	local copy = table.clone(result)
	for index, field in parts.BOOK_FIELDS do
		-- Setting an absent key to nil would still make room for it.
		if not rawequal(rawget(copy, field), books[index]) then
			rawset(copy, field, books[index])
		end
	end
	return freezeOne(copy)
end

-- A frozen copy of `state` with `additions` made, if their field holds a number.
local function withAdditions(state: Table, additions: Additions): Table?
	local sum = rawget(state, additions.field)
	if type(sum) ~= "number" then
		return nil
	end
	for _, amount in additions.amounts do
		sum += amount
	end
	return freezeOne(parts.patch(state, { [additions.field] = sum }, false))
end

-- Why the call on `thread`, whose resume gave `ran` and `result`, gave no table.
local function failureOf(thread: thread, ran: boolean, result: any): Table
	local yielded = coroutine.status(thread) ~= "dead"
	-- Whoever it yielded to may try to resume it, and must find it dead.
	coroutine.close(thread)
	if not ran then
		local message = if type(result) == "string" then result else describe(result)
		return { tag = "Threw", value = string.sub(message, 1, ERROR_BYTES_MAX) }
	elseif yielded then
		return { tag = "Yielded" }
	end
	return if result == nil then { tag = "ReturnedNil" } else { tag = "ReturnedOther", value = describe(result) }
end

-- Gives the table that `migration` makes of `state`, or nil and why there is none.
function parts.migrate(migration: (any) -> any, state: any): (Table?, Table?)
	local thread = coroutine.create(migration)
	local ran, result = coroutine.resume(thread, state)
	if ran and type(result) == "table" and coroutine.status(thread) == "dead" then
		return result, nil
	end
	return nil, failureOf(thread, ran, result)
end

local function isEdited(op: Table, given: Table): boolean
	for key, value in given do
		if not rawequal(rawget(op, key), value) then
			return true
		end
	end
	for key in next, op do
		if given[key] == nil then
			return true
		end
	end
	return false
end

-- Runs `ops` until they end or one is not plain. Gives the report, the state before that op, the state that it meddled
-- with, and the op if it may have changed. All run on one coroutine, since a throw or a yield ends the run anyway.
function parts.reduce(
	reducer: (Table, Table) -> any,
	state: Table,
	ops: { Table },
	shortcuts: Shortcuts
): (Table, Table, Table?, Table?)
	local books = { rawget(state, "_Received"), rawget(state, "_Held"), rawget(state, "_Booked") }
	local watched: { [Table]: boolean }? = nil
	for _, book in books do
		if type(book) == "table" then
			watched = watched or {};
			(watched :: Table)[book] = true
		end
	end
	local report: Table = { plain = 0, aliased = false }
	local setBack = shortcuts.setBack
	local running: Table?, meddled: Table?, asLeft: Table? = nil, nil, nil

	local function runAll(run: { Table }): any
		for _, op in run do
			local given = table.clone(op)
			running = op
			local result = reducer(state, op)
			if type(result) ~= "table" then
				return result
			end
			running = nil
			local received = not rawequal(rawget(result, "_Received"), books[1])
			local held = not rawequal(rawget(result, "_Held"), books[2])
			local booked = not rawequal(rawget(result, "_Booked"), books[3])
			if watched then
				watched[state] = true
			end
			if freeze(result, state, watched) then
				report.aliased = true
			end
			local edited = isEdited(op, given)
			if edited or (received and not setBack[1]) or (held and not setBack[2]) or (booked and not setBack[3]) then
				report.stop = { tag = "Meddled", books = { received, held, booked } }
				meddled, asLeft = result, if edited then op else nil
				break
			end
			state = if received or held or booked then withBooks(result, books) else result
			report.plain += 1
		end
		return nil
	end

	local thread = coroutine.create(function(): any
		local result = runAll(ops)
		for _, sequel in shortcuts.sequels do
			if running or meddled or report.aliased then
				break
			end
			if sequel.additions then
				local added = withAdditions(state, sequel.additions)
				if not added then
					break
				end
				state = added
				report.plain += #sequel.additions.amounts
			end
			freezeOne(parts.patch(books[1], sequel.names, true))
			result = runAll(sequel.ops)
		end
		return result
	end)

	local ran, result = coroutine.resume(thread)
	if running then
		report.stop, asLeft = { tag = "Refused", failure = failureOf(thread, ran, result) }, running
	elseif not ran then
		error(`the reducer's result could not be frozen: {result}`, 0)
	end
	return report, state, meddled, asLeft
end
