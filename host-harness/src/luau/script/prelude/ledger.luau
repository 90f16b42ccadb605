--!strict
-- What `require("@ledger")` gives.

local host: any = ...
local core, future = host.core, host.use("future")
local standIn = host.use("standIn")

local ledger = { Reason = host.use("capture").ledger.Reason, New = host.use("store").new }

function ledger.UseMock(given: { Players: number?, CCU: number?, Throttled: boolean? }?): any
	local options: any = given or {}
	local players = options.Players or 0
	return (future.checked(core.useMock(players, options.CCU or players, options.Throttled ~= false)))
end

function ledger.UseReal()
	future.checked(core.useReal())
end

local function readTime(read: () -> any): number?
	local fine, time = host.pcall(read)
	return if fine and type(time) == "number" and time - time == 0 then time else nil
end

function ledger.UseClock(read: (() -> any)?, sleep: ((seconds: number) -> ())?)
	if read ~= nil and not readTime(read) then
		standIn.throw("the clock must be a function that gives a finite number of seconds")
	elseif sleep ~= nil and type(sleep) ~= "function" then
		standIn.throw(`the sleep must be a function, and is a {typeof(sleep)}`)
	end
	local function now(): number?
		return readTime(read :: any)
	end
	future.checked(core.useClock(read and now, sleep))
end

function ledger.Sweep()
	future.start(core.sweep):Wait()
end

function ledger.CloseAll()
	future.start(core.closeAll):Wait()
end

return table.freeze(ledger)
