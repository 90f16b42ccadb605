--!strict
-- The `task` library. Threads are plain coroutines, so a script may also resume or close them itself.

local host: any = ...

local FRAME = 1 / 60
local LEGACY_WAIT_MIN = 0.03
-- How long, in virtual seconds, a loading script may go on waiting.
local LOADING_SECONDS_MAX = 60

local scheduler = {}
local task = {}

local deferred: { () -> () } = {}
-- Threads that were cancelled while running, which Luau cannot close until they yield.
local cancelled: { [thread]: boolean } = setmetatable({}, { __mode = "k" }) :: any

local function resume(thread: thread, ...: any)
	local fine, problem = coroutine.resume(thread, ...)
	if not fine then
		host.use("frames").threadFailed(thread, problem)
	elseif cancelled[thread] then
		coroutine.close(thread)
	end
end

-- Resumes a thread, if it is still there to be resumed.
function scheduler.wake(thread: thread, ...: any)
	if coroutine.status(thread) == "suspended" and not cancelled[thread] then
		resume(thread, ...)
	end
end

local function drain()
	while #deferred > 0 do
		local batch = deferred
		deferred = {}
		for _, work in batch do
			work()
		end
	end
end

local function threadOf(work: any, caller: string): thread
	if type(work) == "function" then
		return coroutine.create(work)
	elseif type(work) == "thread" then
		return work
	elseif host.use("standIn").describe(work) then
		return coroutine.create(function()
			(work :: any)()
		end)
	end
	error(`invalid argument to '{caller}' (function or thread expected, got {typeof(work)})`, 3)
end

local function after(seconds: any, work: () -> ())
	if seconds ~= nil and type(seconds) ~= "number" and tonumber(seconds) == nil then
		error(`invalid duration (number expected, got {typeof(seconds)})`, 3)
	end
	local duration = tonumber(seconds) or 0
	host.schedule(work, if duration > FRAME then duration else FRAME)
end

local verdicts: { [string]: boolean } = {}

-- While a game loads, a wait ends only if a file has more to set up after it. Endless loops therefore never turn.
local function isNeededForLoading(thread: thread): boolean
	local frames = host.use("frames").of(thread)
	local isNeeded = host.role == "entry" and #host.captured == 0
	for _, frame in frames do
		local place = `{frame.file}:{frame.line}`
		if verdicts[place] == nil then
			verdicts[place] = frame.isTopLevel and host.hasStatementAfter(frame.file, frame.line)
			verdicts[frame.file] = host.declaresStore(frame.file)
		end
		local awaitsStore = verdicts[frame.file]
		for _, store in host.captured do
			awaitsStore = awaitsStore and not table.find(store.builders, frame.file)
		end
		isNeeded = isNeeded or verdicts[place] or awaitsStore
	end
	local outermost = frames[#frames]
	if not isNeeded and outermost and outermost.isTopLevel then
		host.use("scripts").runs[outermost.file].idle = true
	end
	return isNeeded and host.elapsed() < LOADING_SECONDS_MAX
end

function task.spawn(work: any, ...: any): thread
	local thread = threadOf(work, "spawn")
	if coroutine.status(thread) ~= "suspended" then
		error(`cannot spawn a {coroutine.status(thread)} coroutine`, 2)
	end
	resume(thread, ...)
	return thread
end

function task.defer(work: any, ...: any): thread
	local thread, arguments = threadOf(work, "defer"), table.pack(...)
	if host.phase ~= "loaded" then
		table.insert(deferred, function()
			scheduler.wake(thread, table.unpack(arguments, 1, arguments.n))
		end)
		if #deferred == 1 then
			host.schedule(drain)
		end
	end
	return thread
end

function task.delay(seconds: number?, work: any, ...: any): thread
	local thread, arguments = threadOf(work, "delay"), table.pack(...)
	if host.phase == "live" then
		after(seconds, function()
			scheduler.wake(thread, table.unpack(arguments, 1, arguments.n))
		end)
	end
	return thread
end

function task.wait(seconds: number?): number
	local thread, started = coroutine.running(), host.elapsed()
	local ends = host.phase == "live" or (host.phase == "loading" and isNeededForLoading(thread))
	if ends and coroutine.isyieldable() then
		after(seconds, function()
			-- The clock counts whole nanoseconds, so rounding takes out only what subtraction put in.
			scheduler.wake(thread, math.round((host.elapsed() - started) * 1e9) / 1e9)
		end)
	end
	return coroutine.yield()
end

function task.cancel(thread: thread)
	if type(thread) ~= "thread" then
		error(`invalid argument to 'cancel' (thread expected, got {typeof(thread)})`, 2)
	elseif not host.pcall(coroutine.close, thread) then
		cancelled[thread] = true
	end
end

function task.synchronize() end
function task.desynchronize() end

-- Turns a Rust function that takes a callback into one that parks its thread.
function scheduler.yielding(begin: (...any) -> ()): (...any) -> ...any
	local start = host.use("standIn").throwing(begin)
	return function(...)
		local thread, isParked = coroutine.running(), false
		local outcome: any
		start(function(...)
			outcome = table.pack(...)
			if isParked then
				scheduler.wake(thread)
			end
		end, ...)
		isParked = coroutine.isyieldable()
		while not outcome do
			coroutine.yield()
		end
		if not outcome[1] then
			error(outcome[2], 2)
		end
		return table.unpack(outcome, 2, outcome.n)
	end
end

-- Calls `work` on a thread of its own, and then `done` with what pcall gave.
function scheduler.call(done: (boolean, ...any) -> (), work: (...any) -> ...any, ...: any)
	task.spawn(function(...)
		done(host.pcall(work, ...))
	end, ...)
end

local function legacyWait(seconds: number?): (number, number)
	return task.wait(math.max(seconds or 0, LEGACY_WAIT_MIN)), host.elapsed()
end

local function legacyDelay(seconds: number?, work: (number, number) -> ())
	local started = host.elapsed()
	task.delay(math.max(seconds or 0, LEGACY_WAIT_MIN), function()
		work(host.elapsed() - started, host.elapsed())
	end)
end

local function legacySpawn(work: (number, number) -> ())
	if host.phase == "live" then
		legacyDelay(0, work)
	else
		task.defer(work, 0, host.elapsed())
	end
end

scheduler.globals = { task = table.freeze(task), wait = legacyWait, delay = legacyDelay, spawn = legacySpawn }

return scheduler
