--!strict
--!optimize 2
-- Runs the game's reducer and migrations, and notes what they did.

local parts = ...
local describe, freeze = parts.mail.describe, parts.freeze

type Table = { [any]: any }

local ERROR_BYTES_MAX = 500

-- Why the call on `thread`, whose resume gave `ran` and `result`, gave no table.
local function failureOf(thread: thread, ran: boolean, result: any): Table
	if not ran then
		local message = if type(result) == "string" then result else describe(result)
		return { tag = "Threw", value = string.sub(message, 1, ERROR_BYTES_MAX) }
	elseif coroutine.status(thread) ~= "dead" then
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
function parts.reduce(reducer: (Table, Table) -> any, state: Table, ops: { Table }): (Table, Table, Table?, Table?)
	local books = { rawget(state, "_Received"), rawget(state, "_Held"), rawget(state, "_Booked") }
	local watched: { [Table]: boolean }? = nil
	for _, book in books do
		if type(book) == "table" then
			watched = watched or {};
			(watched :: Table)[book] = true
		end
	end
	local report: Table = { plain = 0, aliased = false }
	local inReducer, meddled, asLeft = false, nil, nil

	local thread = coroutine.create(function(): any
		for index, op in ops do
			local given = table.clone(op)
			inReducer = true
			local result = reducer(state, op)
			if type(result) ~= "table" then
				return result
			end
			inReducer = false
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
			if edited or received or held or booked then
				report.stop = { tag = "Meddled", books = { received, held, booked } }
				meddled, asLeft = result, if edited then op else nil
				break
			end
			state, report.plain = result, index
		end
		return nil
	end)

	local ran, result = coroutine.resume(thread)
	if inReducer then
		report.stop, asLeft = { tag = "Refused", failure = failureOf(thread, ran, result) }, ops[report.plain + 1]
	elseif not ran then
		error(`the reducer's result could not be frozen: {result}`, 0)
	end
	return report, state, meddled, asLeft
end
