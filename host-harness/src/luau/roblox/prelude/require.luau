--!strict
-- Each file's `require`.

local host: any = ...
local scripts = host.use("scripts")

local modules = {}

-- The file that each thread is waiting for another thread to finish.
local awaited: { [thread]: any } = {}

local function isCycle(run: any): boolean
	while run and run.thread ~= coroutine.running() do
		run = awaited[(run :: any).thread]
	end
	return run ~= nil
end

function modules.release(run: any)
	for _, thread in run.waiters do
		awaited[thread] = nil
		host.use("task").wake(thread)
	end
	table.clear(run.waiters)
end

-- A module that we cannot give a reducer is no fault of its op.
local function fail(message: string): never
	if host.use("standIn").isStrict() then
		host.halt(message)
	end
	error(message, 0)
end

local function resolve(from: string, line: number, wanted: any): (string, string)
	local name
	if (typeof(wanted) :: string) == "Instance" then
		wanted = host.use("instance").idOf(wanted)
	elseif type(wanted) == "number" then
		return "absent", `the asset {wanted}`
	elseif type(wanted) ~= "string" then
		wanted, name = host.use("standIn").describe(wanted)
	end
	if wanted == nil then
		error("Attempted to call require with invalid argument(s).", 3)
	end
	local fine, kind, target = host.pcall(host.resolve, from, line, wanted, name)
	return if fine then kind else fail(host.message(kind)), target
end

local function load(file: string): any
	local run = scripts.runs[file]
	if not run then
		run = scripts.execute(file, true)
		modules.release(run)
	elseif not run.outcome then
		if isCycle(run) then
			error(`Requested module was required recursively: {file}`, 3)
		end
		awaited[coroutine.running()] = run
		table.insert(run.waiters, coroutine.running())
		repeat
			coroutine.yield()
		until run.outcome
	end
	if not run.outcome[1] then
		if host.phase == "loaded" then
			fail(`{file} did not load: {run.outcome[2]}`)
		end
		error(run.outcome[2], 0)
	elseif run.outcome.n ~= 2 then
		error(`Module code did not return exactly one value: {file}`, 3)
	end
	return run.outcome[2]
end

function modules.from(file: string): (any) -> any
	return function(wanted: any): any
		if wanted == "@ledger/server" and host.phase == "live" then
			return host.use("services").controls
		end
		local kind, target = resolve(file, math.max(debug.info(2, "l") or 0, 0), wanted)
		if kind == "ledger" then
			return host.ledger or host.use("capture").ledger
		elseif kind == "absent" then
			return host.use("standIn").lack(`the module {target}`, "its source is not in the project")
		end
		return (load(target))
	end
end

return modules
