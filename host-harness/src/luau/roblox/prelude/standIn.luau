--!strict
-- Stand-ins for what only Roblox has. One absorbs whatever a script does with it, and gives another. A reducer or
-- migration that does the same is stopped, because its answer would not be the game's.

local host: any = ...
local pcall, xpcall = host.pcall, host.xpcall

local TYPE: string = host.standInType
local PATH_MAX = 200

type Record = { path: string, why: string?, name: string?, members: { [any]: any } }

local standIn = {}

local records: { [any]: Record } = setmetatable({}, { __mode = "k" }) :: any
local make: () -> any

function standIn.isStrict(): boolean
	return host.phase == "loaded" or host.isReducing()
end

-- Stops a reducer or migration that has reached `path`.
function standIn.touch(path: string, why: string?)
	if standIn.isStrict() then
		local frame = host.use("frames").of(coroutine.running())[1]
		local place = if frame then `{frame.file}:{frame.line}: ` else ""
		host.halt(`{place}a reducer or migration uses {path}, but {why or "that exists only in Roblox"}`)
	end
end

function standIn.new(path: string, why: string?, name: string?): any
	local value = make()
	records[value] = { path = string.sub(path, 1, PATH_MAX), why = why, name = name, members = {} }
	return value
end

-- What to give for something we lack.
function standIn.lack(path: string, why: string?, name: string?): any
	standIn.touch(path, why)
	return standIn.new(path, why, name)
end

-- What a stand-in stands for, and the last name in that. Nothing for any other value.
function standIn.describe(value: any): (string?, string?)
	local record = records[value]
	if record then
		return if record.why then `{record.path} ({record.why})` else record.path, record.name or ""
	end
	return nil, nil
end

function standIn.caused(problem: any): boolean
	return type(problem) == "string" and string.find(problem, TYPE, 1, true) ~= nil
end

local function use(value: any): Record
	local record = records[value]
	standIn.touch(record.path, record.why)
	return record
end

local function operate(left: any, right: any): any
	local record = use(if records[left] then left else right)
	return standIn.new(record.path, record.why)
end

-- No answer to these would be safe: an empty loop, say, leaves a table of items silently empty.
local function refuse(action: string)
	return function(left: any, right: any)
		local value = if records[left] then left else right
		use(value)
		error(`cannot {action} {(standIn.describe(value))}, a {TYPE}`, 2)
	end
end

local metatable: { [string]: any } = {
	__type = TYPE,
	__iter = refuse("iterate over"),
	__len = refuse("take the length of"),
	__lt = refuse("compare"),
	__le = refuse("compare"),
}
for _, operator in { "add", "sub", "mul", "div", "idiv", "mod", "pow", "unm", "concat" } do
	metatable[`__{operator}`] = operate
end

function metatable.__index(value: any, key: any): any
	local record = use(value)
	if key ~= nil and key == key and record.members[key] == nil then
		record.members[key] = standIn.new(`{record.path}.{key}`, record.why, tostring(key))
	end
	return record.members[key]
end

function metatable.__newindex(value: any, key: any, member: any)
	use(value).members[key] = member
end

function metatable.__call(value: any, parent: any, child: any): any
	local record = use(value)
	if records[parent] and type(child) == "string" and (record.name == "WaitForChild" or record.name == "FindFirstChild") then
		return parent[child]
	end
	return standIn.new(`{record.path}()`, record.why)
end

function metatable.__tostring(value: any): string
	return `<{TYPE} {use(value).path}>`
end

make = host.kind(metatable)

local function inspect(fine: boolean, ...: any): (boolean, ...any)
	if not fine and standIn.caused((...)) then
		if standIn.isStrict() then
			host.halt(`a reducer or migration uses a value that exists only in Roblox: {(...)}`)
		elseif host.phase == "loading" then
			-- The game would not have met this error, so catching it does not make up for the work it cut short.
			host.use("frames").threadFailed(coroutine.running(), (...))
		end
	end
	return fine, ...
end

-- Throws from the innermost line of the game's own code. Inlining makes its level uncertain, so it is looked up.
function standIn.throw(message: string): never
	local frame = host.use("frames").of(coroutine.running())[1]
	error(if frame then `{frame.file}:{frame.line}: {message}` else message, 0)
end

local function rethrow(fine: boolean, ...: any): ...any
	if not fine then
		local message = host.message((...))
		if message then
			standIn.throw(message)
		end
		error((...), 0)
	end
	return ...
end

-- The same Rust function, throwing strings.
function standIn.throwing(work: (...any) -> ...any): (...any) -> ...any
	return function(...)
		return rethrow(pcall(work, ...))
	end
end

standIn.globals = {
	pcall = function(...: any)
		return inspect(pcall(...))
	end,
	xpcall = function(work: any, handler: any, ...: any)
		return xpcall(work, function(problem: any)
			inspect(false, problem)
			return handler(problem)
		end, ...)
	end,
}

return standIn
