--!strict
-- Reads the game's own frames off a thread's stack, and reports failures with them.

local host: any = ...
local runs = host.use("scripts").runs

export type Frame = { file: string, line: number, name: string, isTopLevel: boolean }

local DEPTH_MAX = 200

local frames = {}

-- The traceback of the last error that left a module, which is thrown again from its `require`.
local rethrown: { problem: any, traceback: string }? = nil

local function info(thread: thread?, level: number): ...any
	if thread then
		return debug.info(thread, level, "slnf")
	end
	return debug.info(level, "slnf")
end

-- Innermost first. The main thread, on which Rust calls a reducer, is nil to Luau.
function frames.of(thread: thread?): { Frame }
	local found = {}
	for level = 0, DEPTH_MAX do
		local file, line, name, running = info(thread, level)
		if file == nil then
			break
		elseif host.locate then
			-- A bundle is many files in one chunk.
			file, line = host.locate(file, line)
		end
		if runs[file] then
			local frame: Frame = { file = file, line = line, name = name, isTopLevel = running == runs[file].chunk }
			table.insert(found, frame)
		end
	end
	return found
end

-- The report for `host.failed`. It blames the file of `run`, or else the one where the thread began.
function frames.describe(thread: thread, problem: any, run: any): { [string]: any }
	local printable, text = host.pcall(tostring, problem)
	local message = host.message(problem) or if printable then text else `an error of type {typeof(problem)}`
	local report: { [string]: any } = { message = message, file = run and run.file }
	local lines = {}
	for _, frame in frames.of(thread) do
		table.insert(lines, `{frame.file}:{frame.line}{if frame.name ~= "" then ` in {frame.name}` else ""}`)
		if not run or (frame.isTopLevel and frame.file == run.file) then
			report.file, report.line = frame.file, frame.line
		end
	end
	report.traceback = if rethrown and rethrown.problem == problem then rethrown.traceback else table.concat(lines, "\n")
	return report
end

-- Reports a thread that ended in an error.
function frames.threadFailed(thread: thread, problem: any)
	local report = frames.describe(thread, problem)
	report.announce = host.phase == "live"
	-- A loaded game's reducer may run for days, and nothing would ever read its reports.
	if host.phase ~= "loaded" then
		host.failed(report)
	end
end

-- Reports a file that ended in an error. A module that failed for want of the engine gives a stand-in instead.
function frames.fileFailed(run: any, described: any, isModule: boolean)
	-- Luau calls no handler for a stack overflow in C or a lack of memory.
	local report = described or frames.describe(run.thread, run.outcome[2], run)
	local standIn = host.use("standIn")
	if isModule and standIn.caused(report.message) and not standIn.isStrict() then
		report.replaced = true
		run.outcome = { true, standIn.new(run.file, `it needs Roblox to load: {report.message}`), n = 2 }
	elseif isModule then
		run.outcome[2] = host.message(run.outcome[2]) or run.outcome[2]
		rethrown = { problem = run.outcome[2], traceback = report.traceback }
	end
	-- On a live server a module's error is its caller's to catch.
	if host.phase == "loading" or not isModule then
		report.announce = host.phase == "live" and not run.isAwaited
		host.failed(report)
	end
end

return frames
