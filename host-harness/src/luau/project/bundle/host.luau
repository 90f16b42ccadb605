--!strict
-- The prelude's host inside a bundle. It answers from what the bundle carries, loads the game as the project's loader
-- did, and gives the store's options.

type Node = {
	name: string,
	class: string,
	path: string,
	parent: number?,
	open: boolean?,
	file: string?,
	fault: string?,
	children: { number }?,
	target: { string }?,
}
type File = {
	-- The lines of the bundle that hold its source.
	first: number,
	last: number,
	declaresStore: boolean,
	lastStatement: number,
	instance: number?,
	text: string?,
	paths: { [string]: { string } },
}
type Manifest = {
	store: string,
	ledgerVersion: string?,
	game: number,
	nodes: { Node },
	files: { [string]: File },
	starts: { { role: string, files: { string } } },
	-- The places where the game stopped when it was loaded from its own files.
	failures: { [string]: boolean },
	-- The part of the prelude that gives each of Roblox's globals, or "" for a stand-in.
	globals: { [string]: string },
}

local chunks: { [string]: any }, parts: { [string]: any }, standard: { [string]: any }, manifest: Manifest = ...

local UNCARRIED = "a bundle cannot carry it"
local BUNDLE = debug.info(1, "s")

local nodes, files = manifest.nodes, manifest.files
local host: any = { phase = "loading", services = {}, captured = {}, os = os, pcall = pcall, xpcall = xpcall }
-- Luau calls a script's own userdata this, whatever its metatable says.
host.standInType = "userdata"

local function fault(message: string): never
	error({ hostFault = message })
end

function host.message(problem: any): string?
	return if type(problem) == "table" then rawget(problem, "hostFault") :: any else nil
end

-- A bundle's host stops the game's code, beyond the reach of pcall, when that indexes Roblox's `game`.
function host.halt(cause: string)
	local _ = standard.game[`<{cause}>`]
	error(cause, 0)
end

local typeNames: { [any]: string } = setmetatable({}, { __mode = "k" }) :: any

function host.kind(metatable: { [string]: any }): () -> any
	return function()
		local value = newproxy(true)
		for name, member in metatable do
			getmetatable(value)[name] = member
		end
		typeNames[value] = metatable.__type
		return value
	end
end

local globals: { [string]: any } = { _G = {}, shared = {} }

function globals.typeof(value: any): string
	return typeNames[value] or typeof(value)
end

-- Roblox adds functions to these. Calling nil in their place would look like the reducer's own error.
for _, library in { "utf8", "debug" } do
	globals[library] = setmetatable(table.clone(standard[library]), {
		__index = function(_, name: any): any
			return host.use("standIn").lack(`{library}.{name}`, UNCARRIED)
		end,
	})
end

setmetatable(globals, {
	__index = function(_, name: string): any
		local part = manifest.globals[name]
		if not part then
			globals[name] = standard[name]
		elseif parts[part] then
			globals[name] = host.use(part).globals[name]
		else
			globals[name] = host.use("standIn").new(name, UNCARRIED)
		end
		return rawget(globals, name)
	end,
})

local function within(own: { [string]: any }, chunk: any): any
	return setfenv(chunk, setmetatable(own, { __index = globals }) :: any)
end

local used: { [string]: any } = {}

function host.use(part: string): any
	used[part] = used[part] or within({}, parts[part])(host)
	return used[part]
end

function host.compile(file: string): any
	local chunk = chunks[file] or `{file} is not in the bundle`
	if type(chunk) == "string" then
		fault(chunk)
	end
	return within({ script = host.use("instance").ofFile(file), require = host.use("require").from(file) }, chunk)
end

function host.locate(source: string, line: number): (string, number)
	for name, file in files do
		if source == BUNDLE and line >= file.first and line <= file.last then
			return name, line - file.first + 1
		end
	end
	return "", line
end

function host.resolve(from: string, _: number, wanted: any, name: string?): (string, string)
	if name then
		return if string.lower(name) == "ledger" then "ledger" else "absent", wanted
	end
	local target = if type(wanted) == "number" then nodes[wanted + 1].target else files[from].paths[wanted]
	local found: { string } = target or fault(`the bundle has no module for a require in {from}`)
	return found[1], found[2]
end

function host.children(id: number): { number }
	return nodes[id + 1].children or fault(`the children of {nodes[id + 1].path} are not in the bundle`)
end

function host.child(id: number, name: string): number?
	for _, child in host.children(id) do
		if nodes[child + 1].name == name then
			return child
		end
	end
	return nil
end

function host.service(name: string): number
	if not host.child(manifest.game, name) then
		table.insert(host.children(manifest.game), #nodes)
		local node: Node = { name = name, class = name, path = name, parent = manifest.game, open = true, children = {} }
		table.insert(nodes, node)
	end
	return host.child(manifest.game, name)
end

function host.describe(id: number): ...any
	local node = nodes[id + 1]
	return node.name, node.class, node.path, node.parent, node.open, node.file, node.fault
end

function host.game(): number
	return manifest.game
end

function host.instanceOf(file: string): number?
	return files[file].instance
end

function host.declaresStore(file: string): boolean
	return files[file].declaresStore
end

function host.hasStatementAfter(file: string, line: number): boolean
	return files[file].lastStatement > line
end

function host.text(file: string): any
	return files[file] and files[file].text or host.use("standIn").lack(file, "it is not in the bundle")
end

for _, service in string.split("jsonEncode jsonDecode base64Encode base64Decode hash compress decompress guid", " ") do
	host[service] = function(): any
		return host.use("standIn").lack(`a service's {service}`, UNCARRIED)
	end
end

local elapsed, timers = 0, {} :: { { due: number, work: () -> () } }

function host.schedule(work: () -> (), seconds: number?)
	local due, position = elapsed + (seconds or 0), #timers + 1
	while position > 1 and timers[position - 1].due > due do
		position -= 1
	end
	table.insert(timers, position, { due = due, work = work })
end

function host.elapsed(): number
	return elapsed
end

host.now, host.random = os.time, math.random

-- What a game prints, and which clocks it reads, is of use only to the project's own loader.
function host.write() end
function host.note() end

function host.isReducing(): boolean
	return false
end

local newFailure: string?

function host.failed(report: any)
	if not manifest.failures[`{report.file}:{report.line or 0}`] then
		newFailure = newFailure or `{report.file}:{report.line or 0} does not load in a bundle: {report.message}`
	end
end

local function load(): any
	for _, start in manifest.starts do
		host.role = start.role
		for _, file in start.files do
			host.use("scripts").start(file, if start.role == "entry" then host.use("capture").noteReturned else nil)
		end
		while #timers > 0 do
			local timer = table.remove(timers, 1) :: any
			elapsed = timer.due
			timer.work()
		end
	end
	host.use("scripts").reportWaiting()
	host.phase = "loaded"
	for _, captured in host.captured do
		if captured.options.Name == manifest.store and not newFailure then
			host.use("capture").vet(captured.options)
			return captured.options
		end
	end
	error(newFailure or `the store {manifest.store} is not built in a bundle`, 0)
end

local function rethrow(fine: boolean, ...: any): ...any
	if not fine then
		error((...), 0)
	end
	return ...
end

-- The prelude's pcall stops code that Luau itself refused for using a stand-in.
local function watched(work: any): any
	local watchful = globals.pcall
	return function(...)
		return rethrow(watchful(work, ...))
	end
end

local options = table.clone(load())
options.Reducer, options.OnLoadFailed, options.LedgerVersion = watched(options.Reducer), nil, manifest.ledgerVersion
local steps = options.Migrations or {}
options.Migrations = {}
for index, step in steps do
	local isBare = type(step) == "function"
	options.Migrations[index] = { Apply = watched(if isBare then step else step.Apply), Compatible = not isBare and step.Compatible }
end

return options
