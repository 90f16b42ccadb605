--!strict
-- Streams of values. A stream is attached to its source only while it has listeners.

local host: any = ...

type Emit = (value: any) -> ()
-- Starts a source, and gives the function that stops it.
type Attach = (emit: Emit) -> () -> ()
type Connection = { Connected: boolean, Disconnect: () -> () }
type Listener = { connection: Connection, hear: Emit }
-- The list is replaced and never changed, so that a push goes through those that listened when it began.
type Stream = { attach: Attach, detach: (() -> ())?, listeners: { Listener } }

local observer = {}
local methods = {}
local metatable = table.freeze({ __index = methods })

function observer.new(attach: Attach): any
	return setmetatable({ attach = attach, listeners = {} }, metatable)
end

local function deliver(hear: Emit, value: any)
	local thread = coroutine.create(hear)
	local fine, problem = coroutine.resume(thread, value)
	if not fine then
		host.write(true, `Ledger: a listener threw: {problem}`)
	elseif coroutine.status(thread) == "suspended" then
		coroutine.close(thread)
		host.write(true, "Ledger: a listener yielded, and was abandoned for that value")
	end
end

local function remove(self: Stream, listener: Listener)
	listener.connection.Connected = false
	local position, detach = table.find(self.listeners, listener), self.detach
	if position then
		self.listeners = table.clone(self.listeners)
		table.remove(self.listeners, position)
	end
	if detach and #self.listeners == 0 then
		self.detach = nil
		detach()
	end
end

function methods.Subscribe(self: Stream, hear: Emit): Connection
	local listener: Listener
	local function disconnect()
		remove(self, listener)
	end
	listener = { connection = { Connected = true, Disconnect = disconnect }, hear = hear }
	self.listeners = table.clone(self.listeners)
	table.insert(self.listeners, listener)
	self.detach = self.detach or self.attach(function(value)
		for _, each in self.listeners do
			if each.connection.Connected then
				deliver(each.hear, value)
			end
		end
	end)
	return listener.connection
end

function methods.Use(self: Stream, step: (value: any, emit: Emit) -> ()): any
	return observer.new(function(emit)
		return methods.Subscribe(self, function(value)
			step(value, emit)
		end).Disconnect
	end)
end

function methods.Map(self: Stream, convert: (any) -> any): any
	return methods.Use(self, function(value, emit)
		emit((convert(value)))
	end)
end

function methods.Filter(self: Stream, passes: (any) -> any): any
	return methods.Use(self, function(value, emit)
		if passes(value) then
			emit(value)
		end
	end)
end

function methods.Changed(self: Stream, equal: ((any, any) -> any)?): any
	local hasPassed, last = false, nil :: any
	return methods.Use(self, function(value, emit)
		if not (hasPassed and (if equal then equal(last, value) else last == value)) then
			hasPassed, last = true, value
			emit(value)
		end
	end)
end

function methods.Destroy(self: Stream)
	for _, listener in self.listeners do
		remove(self, listener)
	end
end

return observer
