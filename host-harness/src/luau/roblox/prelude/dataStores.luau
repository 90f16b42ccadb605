--!strict
-- `DataStoreService`, in Roblox's shape, over the host's requests.

local host: any = ...
local standIn = host.use("standIn")

local PAGE_ROWS_MAX = 100
local VERSION_ROWS, KEY_ROWS = 25, 50

-- Each takes a datastore's name, its scope and a key, but for `budget` and `clear`.
type Requests = { [string]: (...any) -> ...any }
type Send = (request: string, key: any, ...any) -> ...any
-- A page's rows, whether there are more, and its cursor.
type Fetch = () -> ({ any }, boolean, string)

local dataStores = {}

local function nothing(): { any }
	return {}
end

local function withInfo(value: any, version: string?, writtenAt: number): (any, any)
	if not version then
		return nil, nil
	end
	local time = writtenAt * 1000
	return value, table.freeze({
		Version = version,
		CreatedTime = time,
		UpdatedTime = time,
		GetUserIds = nothing,
		GetMetadata = nothing,
	})
end

local function newPages(fetch: Fetch): any
	local pages = { IsFinished = false, Cursor = "" }
	local rows: { any } = {}
	function pages.GetCurrentPage(): { any }
		return table.clone(rows)
	end
	function pages.AdvanceToNextPageAsync()
		if pages.IsFinished then
			standIn.throw("there is no next page")
		end
		local fetched, hasMore, cursor = fetch()
		rows, pages.IsFinished, pages.Cursor = fetched, not hasMore, cursor
	end
	pages.AdvanceToNextPageAsync()
	return pages
end

local function rowCount(wanted: number?, default: number): number
	return math.floor(math.clamp(if wanted and wanted ~= 0 then wanted else default, 1, PAGE_ROWS_MAX))
end

-- What an update's function gives. One that throws has cancelled the update, as in Roblox.
local function transformed(transform: (any, any) -> any, value: any, info: any): any
	local thread = coroutine.create(transform)
	local fine, result = coroutine.resume(thread, value, info)
	if coroutine.status(thread) == "suspended" then
		coroutine.close(thread)
		standIn.throw("the function given to UpdateAsync must not yield")
	end
	return if fine then result else nil
end

local function update(send: Send, key: any, transform: (any, any) -> any): (any, any)
	local request = "update"
	while true do
		local value, version, writtenAt = send(request, key)
		local result = transformed(transform, withInfo(value, version, writtenAt))
		if result == nil then
			return nil, nil
		end
		local stored, info = withInfo(send("write", key, result, version))
		if info then
			return stored, info
		end
		request = "reread"
	end
end

local function listVersions(send: Send, key: any, order: any, from: number?, to: number?, size: number?): any
	local ids, times, removals = send("versions", key)
	local rows = {}
	for index, id in ids do
		local time = times[index] * 1000
		if time >= (from or -math.huge) and time <= (to or math.huge) then
			local row = { Version = id, CreatedTime = time, IsDeleted = removals[index] }
			table.insert(rows, if order and order.Name == "Ascending" then 1 else #rows + 1, row)
		end
	end
	local last = 0
	return newPages(function()
		local first = last + 1
		last = math.min(last + rowCount(size, VERSION_ROWS), #rows)
		return table.move(rows, first, last, 1, {}), last < #rows, ""
	end)
end

local function listKeys(send: Send, prefix: string?, size: number?, cursor: string?, skipsRemoved: boolean?): any
	local after = if cursor ~= "" then cursor else nil
	return newPages(function()
		local keys, hasMore = send("keys", prefix or "", after, rowCount(size, KEY_ROWS), not skipsRemoved)
		local rows = {}
		for index, key in keys do
			rows[index] = { KeyName = key }
		end
		after = keys[#keys]
		return rows, hasMore, after or ""
	end)
end

local function newDataStore(name: string, send: Send): any
	local store = { Name = name }
	function store.GetAsync(_: any, key: any): (any, any)
		return withInfo(send("read", key))
	end
	function store.SetAsync(_: any, key: any, value: any): string
		return (send("set", key, value))
	end
	function store.UpdateAsync(_: any, key: any, transform: (any, any) -> any): (any, any)
		return update(send, key, transform)
	end
	function store.IncrementAsync(_: any, key: any, step: number?): (any, any)
		local total, info = update(send, key, function(count)
			return (count or 0) + (step or 1)
		end)
		return total or standIn.throw("IncrementAsync takes a number, on a key that holds one"), info
	end
	function store.RemoveAsync(_: any, key: any): (any, any)
		return withInfo(send("remove", key))
	end
	function store.GetVersionAsync(_: any, key: any, version: string): (any, any)
		return withInfo(send("version", key, version))
	end
	function store.ListVersionsAsync(_: any, ...: any): any
		return listVersions(send, ...)
	end
	function store.ListKeysAsync(_: any, ...: any): any
		return listKeys(send, ...)
	end
	return table.freeze(store)
end

function dataStores.new(requests: Requests): any
	local opened: { [string]: any } = {}
	local service = {}
	function service.GetDataStore(_: any, name: string, givenScope: string?): any
		local scope = if givenScope and givenScope ~= "" then givenScope else "global"
		local address = `{name}\0{scope}`
		if not opened[address] then
			requests.open(name, scope, "")
			opened[address] = newDataStore(name, function(request, key, ...)
				return requests[request](name, scope, key, ...)
			end)
		end
		return opened[address]
	end
	function service.GetRequestBudgetForRequestType(_: any, requestType: any): number
		return (requests.budget(requestType.Name))
	end
	function service.Clear()
		requests.clear()
	end
	return table.freeze(setmetatable(service, {
		__index = function(_, key: any): any
			return standIn.lack(`DataStoreService.{key}`, "we do not provide it")
		end,
	}))
end

-- A service whose datastores can be opened, and whose requests throw.
function dataStores.refusing(why: string): any
	local function refuse()
		standIn.throw(why)
	end
	return dataStores.new(setmetatable({ open = nothing }, {
		__index = function()
			return refuse
		end,
	}) :: any)
end

return dataStores
