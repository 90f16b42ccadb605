--!strict
-- Runs each file once, and keeps what it returned.

local host: any = ...
local pcall, xpcall = host.pcall, host.xpcall

export type Run = {
	file: string,
	thread: thread,
	chunk: any,
	-- What xpcall gave, once the file has ended.
	outcome: any,
	waiters: { thread },
	-- Whether it rests in a loop that we do not resume.
	idle: boolean?,
	-- Whether the host is told how it ends.
	isAwaited: boolean?,
}

local scripts = { runs = {} :: { [string]: Run }, started = {} :: { Run } }

-- Runs a file on the current thread.
function scripts.execute(file: string, isModule: boolean, isAwaited: boolean?): Run
	local run: Run = { file = file, thread = coroutine.running(), waiters = {}, isAwaited = isAwaited }
	scripts.runs[file], host.latest = run, file
	table.insert(scripts.started, run)

	local report
	local function describe(problem: any)
		report = host.use("frames").describe(run.thread, problem, run)
		return problem
	end
	local compiled, chunk = pcall(host.compile, file)
	run.chunk = chunk
	run.outcome = if compiled then table.pack(xpcall(chunk, describe)) else { false, describe(chunk), n = 2 }
	if not run.outcome[1] then
		host.use("frames").fileFailed(run, report, isModule)
	end
	return run
end

-- Starts a file on a thread of its own, unless it has been required already.
function scripts.start(file: string, done: ((boolean, ...any) -> ())?)
	coroutine.wrap(function()
		local run = scripts.runs[file] or scripts.execute(file, false, done ~= nil)
		local outcome: any = run.outcome
		if done and outcome then
			done(outcome[1], table.unpack(outcome, 2, outcome.n))
		end
		if #run.waiters > 0 then
			host.use("require").release(run)
		end
	end)()
end

-- The report of a file that was stopped for `cause`, with where it had got to.
function scripts.reportStopped(file: string, cause: string)
	local run = scripts.runs[file]
	host.failed(host.use("frames").describe(run.thread, cause, run))
end

-- Reports each file that loading has left waiting.
function scripts.reportWaiting()
	for index = #scripts.started, 1, -1 do
		local run = scripts.started[index]
		if not run.outcome and not run.idle then
			local problem = `{run.file} waits for something that does not happen while a game loads`
			host.failed(host.use("frames").describe(run.thread, problem, run))
		end
	end
end

return scripts
