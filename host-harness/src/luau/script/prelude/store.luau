--!strict
-- A store. Its calls go to the core as they are, and only what concerns a `Player` is done here.

local host: any = ...
local core, future, session = host.core, host.use("future"), host.use("session")
local standIn, task = host.use("standIn"), host.use("task").globals.task
local checked, start = future.checked, future.start

local CALLS = "Peek PeekVersion DidApply Inspect History Total Edit Transfer Reserve Confirm Release Grant Bump"
	.. " Reset Erase Resettle RecoverTransfers ClearDelivered"

type Store = { handle: number, onLoadFailed: ((player: any, reason: string) -> any)? }

local store = {}
local methods: { [string]: any } = {}
local metatable = table.freeze({ __index = methods })

function store.new(options: any): any
	local handle = checked(core.open(options))
	return setmetatable({ handle = handle, onLoadFailed = options.OnLoadFailed }, metatable)
end

for _, method in string.split(CALLS, " ") do
	methods[method] = function(self: Store, ...: any): any
		return start(core.callStore, self.handle, method, ...)
	end
end

function methods.Tx(self: Store, id: string, legs: any): any
	local plain = if type(legs) == "table" then {} else legs
	for index = 1, if type(legs) == "table" then #legs else 0 do
		local leg = legs[index]
		if type(leg) ~= "table" then
			standIn.throw(`leg {index} must be a table, and is a {typeof(leg)}`)
		elseif leg.Store ~= nil and getmetatable(leg.Store :: any) ~= metatable then
			standIn.throw(`the Store of leg {index} must be one that Ledger.New built`)
		end
		local handle = (leg.Store or self).handle
		plain[index] = { Store = handle, UserId = leg.UserId, Key = leg.Key, Kind = leg.Kind, Fields = leg.Fields }
	end
	return start(core.callStore, self.handle, "Tx", id, plain)
end

local function userIdOf(player: any): any
	if type(player) ~= "table" and type(player) ~= "userdata" then
		standIn.throw(`a Player was expected, and this is a {typeof(player)}`)
	end
	return player.UserId
end

-- The player's session, and whether one is loading.
local function find(self: Store, player: any): (any, boolean)
	local isLoading, id, handle, lease = checked(core.find(self.handle, userIdOf(player)))
	return id and session.of(id, handle, lease), isLoading
end

local function isHandled(self: Store, player: any, reason: string): boolean
	if not self.onLoadFailed then
		return false
	end
	local fine, answer = host.pcall(self.onLoadFailed, player, reason)
	if not fine then
		host.write(true, `Ledger: OnLoadFailed threw: {answer}`)
	end
	return fine and answer == true
end

function methods.Load(self: Store, player: any)
	local loaded, isLoading = find(self, player)
	if loaded or isLoading then
		return
	end
	local isLoaded, reason = start(core.callPlayer, self.handle, "Load", player.UserId):Wait()
	if isLoaded and not player.Parent then
		start(core.callPlayer, self.handle, "Unload", player.UserId)
	end
	-- Those in WaitForLoaded hear first.
	task.defer(coroutine.running())
	coroutine.yield()
	if not isLoaded and reason ~= "Closed" and not isHandled(self, player, reason or "Unresolved") then
		player:Kick("Your data could not be loaded. Please join again.")
	end
end

function methods.Unload(self: Store, player: any)
	start(core.callPlayer, self.handle, "Unload", userIdOf(player)):Wait()
end

function methods.WaitForLoaded(self: Store, player: any): any
	local loaded = find(self, player)
	if loaded or not player.Parent then
		return loaded
	end
	local isLoaded = start(core.callPlayer, self.handle, "WaitForLoaded", player.UserId):Wait()
	return if isLoaded and player.Parent then (find(self, player)) else nil
end

function methods.Get(self: Store, player: any): any
	return (find(self, player))
end

function methods.Expect(self: Store, player: any): any
	return find(self, player) or standIn.throw(`the data of player {player.UserId} is not loaded`)
end

function methods.IsLoaded(self: Store, player: any): boolean
	return find(self, player) ~= nil
end

function methods.Read(self: Store, player: any): any
	local loaded = find(self, player)
	return loaded and loaded:Get()
end

function methods.Destroy(self: Store)
	start(core.destroy, self.handle):Wait()
end

return store
