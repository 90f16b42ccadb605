--!strict
-- Signals. Only the function that `new` returns beside one can fire it.

local host: any = ...
local task = host.use("task").globals.task

local signal = {}

local members: { [any]: any } = setmetatable({}, { __mode = "k" }) :: any

local function kind(name: string): (any) -> any
	local make = host.kind({
		__type = name,
		__index = function(value: any, key: any): any
			local member = members[value][key]
			return if member ~= nil then member else host.use("standIn").lack(`{name}.{key}`)
		end,
	})
	return function(own)
		local value = make()
		members[value] = own
		return value
	end
end

local newSignal, newConnection = kind("RBXScriptSignal"), kind("RBXScriptConnection")

-- `connected` is told of each new listener, for a signal that costs something to drive.
function signal.new(connected: (() -> ())?): (any, (...any) -> boolean)
	local listeners: { [any]: any } = {}
	local order: { any } = {}

	local function connect(_: any, listener: any): any
		local own = { Connected = true } :: any
		function own.Disconnect()
			if own.Connected then
				own.Connected, listeners[own] = false, nil
				table.remove(order, table.find(order, own))
			end
		end
		own.disconnect = own.Disconnect
		-- What a game hooks while it loads stays inert, even if the server later goes live.
		if host.phase == "live" then
			listeners[own] = listener
		end
		table.insert(order, own)
		if connected then
			connected()
		end
		return newConnection(own)
	end

	local function once(_: any, listener: any): any
		local connection
		connection = connect(nil, function(...)
			connection:Disconnect()
			listener(...)
		end)
		return connection
	end

	local function wait(): ...any
		local thread = coroutine.running()
		once(nil, function(...)
			host.use("task").wake(thread, ...)
		end)
		return coroutine.yield()
	end

	-- Answers whether anything is still listening.
	local function fire(...: any): boolean
		for _, own in table.clone(order) do
			if listeners[own] then
				task.spawn(listeners[own], ...)
			end
		end
		return next(listeners) ~= nil
	end

	return newSignal({ Connect = connect, connect = connect, Once = once, Wait = wait, wait = wait }), fire
end

-- A signal that fires every frame, for as long as something listens.
function signal.everyFrame(withTime: boolean): any
	local isTicking = false
	local frames: any, fire: any
	frames, fire = signal.new(function()
		if host.phase == "live" and not isTicking then
			isTicking = true
			task.spawn(function()
				repeat
					local step = task.wait()
				until not (if withTime then fire(host.elapsed(), step) else fire(step))
				isTicking = false
			end)
		end
	end)
	members[frames].Wait = function()
		local step = task.wait()
		return if withTime then host.elapsed() else step, if withTime then step else nil
	end
	return frames
end

return signal
