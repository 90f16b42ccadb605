--!strict
-- The answer to a call that has started.

local host: any = ...
local scheduler, standIn = host.use("task"), host.use("standIn")
local task = scheduler.globals.task

type Future = {
	-- Whether the work ended without an error, then its results. It is nil while the work runs.
	outcome: any,
	waiters: { () -> () },
}

local future = {}
local methods = {}
local metatable = table.freeze({ __index = methods })

local function park(self: Future, timeout: number?)
	local thread, isParked = coroutine.running(), true
	local function wake()
		if isParked then
			isParked = false
			scheduler.wake(thread)
		end
	end
	table.insert(self.waiters, wake)
	if timeout then
		task.delay(timeout, wake)
	end
	coroutine.yield()
	-- A script may have resumed the thread itself, and then it must not be woken out of some later wait.
	isParked = false
end

function methods.Wait(self: Future, timeout: number?): ...any
	if not self.outcome then
		park(self, timeout)
	end
	local outcome: any = self.outcome or { n = 0 }
	return table.unpack(outcome, 2, outcome.n)
end

function methods.Happened(self: Future, waits: boolean?): boolean
	if waits and not self.outcome then
		park(self)
	end
	return self.outcome ~= nil and self.outcome[1]
end

-- Passes on the results of one of the core's functions, which gives first what is wrong with the call, if anything.
function future.checked(problem: string?, ...: any): ...any
	if problem then
		standIn.throw(problem)
	end
	return ...
end

-- Starts one of the core's calls, which takes first the function to tell its outcome.
function future.start(call: (...any) -> ...any, ...: any): any
	local self: Future = { waiters = {} }
	future.checked(call(function(...)
		self.outcome = table.pack(...)
		for _, wake in self.waiters do
			wake()
		end
		table.clear(self.waiters)
	end, ...))
	return setmetatable(self, metatable)
end

return future
