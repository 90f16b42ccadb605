--!strict
-- Drives a user's copy of the Luau Ledger package.
--
-- Its public API shows neither the verdict of a built-in op nor a compaction on its own. For those this reaches for a
-- store's `Reducer`, `Records` and `Format`, as version 4.0.6 names them.

local original = {}

local function expect(store: any, member: string)
	if type(store[member]) ~= "function" then
		error(`its stores have no {member}, as those of Ledger 4.0.6 do`, 0)
	end
end

local function settled(first: any, ...: any): ...any
	if type(first) == "table" and getmetatable(first) and first.Wait then
		return (first :: any):Wait()
	end
	return first, ...
end

-- Calls a method, and waits for the future that it gives, if it gives one.
function original.call(object: any, method: string, ...: any): ...any
	return settled(object[method](object, ...))
end

-- A store for reading single records under string keys. With `verdicts`, it notes there whether each op applies.
function original.openReader(ledger: any, given: any, verdicts: { boolean }?): any
	local options = table.clone(given)
	options.Keys, options.OnLoadFailed = "String", nil
	-- This stops the sweep, which would write to the record.
	ledger.CloseAll()
	local store = ledger.New(options)
	for _, member in { "Reducer", "Records", "Format" } do
		expect(store, member)
	end
	if verdicts then
		local reduce = store.Reducer
		function store.Reducer(state: any, op: any): any
			local position = #verdicts + 1
			verdicts[position] = false
			local result = reduce(state, op)
			verdicts[position] = type(result) == "table"
			return result
		end
	end
	return store
end

function original.load(store: any, key: string): any
	local state, reason = store:Peek(key):Wait()
	return state or error(`Peek answers {reason}`, 0)
end

function original.compact(store: any, key: string)
	store:Records():Compact(key, store:Format())
end

return original
