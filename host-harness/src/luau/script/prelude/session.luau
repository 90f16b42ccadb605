--!strict
-- A player's session. The core has its state and its queue.

local host: any = ...
local core, future, observer = host.core, host.use("future"), host.use("observer")
local checked, apply = future.checked, core.apply

-- The core keeps the session under `handle` for as long as `lease` lives.
type Session = { handle: number, lease: any, stream: any }

local session = {}
local methods: { [string]: any } = {}

-- A session is one table for as long as a script could tell.
local known: { [number]: Session } = setmetatable({}, { __mode = "v" }) :: any

function methods.Apply(self: Session, kind: string, fields: any): (boolean, string?)
	local problem, applied, reason = apply(self.handle, kind, fields)
	if problem then
		checked(problem)
	end
	return applied, reason
end

function methods.Get(self: Session): any
	return (checked(core.ask(self.handle, "Get")))
end

function methods.DidApply(self: Session, name: string): boolean
	return (checked(core.ask(self.handle, "DidApply", name)))
end

function methods.Observe(self: Session): any
	return self.stream
end

for _, method in { "Commit", "CommitOp", "Flush", "Compact", "Release" } do
	methods[method] = function(self: Session, ...: any): any
		return future.start(core.callSession, self.handle, method, ...)
	end
end

local metatable = table.freeze({
	__index = function(self: Session, key: any): number?
		return if key == "LogSize" or key == "LogBytes" then checked(core.ask(self.handle, "Log"))[key] else nil
	end,
})

-- The session that the core knows by `id`, from a lease on it.
function session.of(id: number, handle: number, lease: any): any
	local self = known[id]
	if not self then
		-- Methods are fields, since Luau finds those faster than it calls `__index`.
		self = setmetatable(table.clone(methods), metatable) :: any
		self.handle, self.lease, known[id] = handle, lease, self
		self.stream = observer.new(function(emit: (any) -> ())
			checked(core.observe(self.handle, emit))
			return function()
				checked(core.observe(self.handle, nil))
			end
		end)
	end
	return self
end

return session
