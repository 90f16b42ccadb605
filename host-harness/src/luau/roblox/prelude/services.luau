--!strict
-- The members of the services that we provide. Every other member of every service is a stand-in.

local host: any = ...
local instance, standIn = host.use("instance"), host.use("standIn")
local task, throwing = host.use("task").globals.task, standIn.throwing

local CLOSING_SECONDS = 30

local services = {}
local builders: { [string]: () -> { [string]: any } } = {}
local built: { [string]: { [string]: any } } = {}

local closers: { () -> () } = {}
local players: { any } = {}
local firePlayerAdded: any, firePlayerRemoving: any

local function constant(value: any): () -> any
	return function()
		return value
	end
end

function builders.DataModel()
	local function getService(_: any, name: string): any
		return instance.service(name)
	end
	local function bindToClose(_: any, closer: () -> ())
		if host.phase == "live" then
			table.insert(closers, closer)
		end
	end
	return { GetService = getService, FindService = getService, BindToClose = bindToClose, IsLoaded = constant(true) }
end

function builders.RunService()
	local service = { IsServer = constant(true), IsRunning = constant(true) } :: { [string]: any }
	for _, question in { "IsClient", "IsStudio", "IsEdit", "IsRunMode" } do
		service[question] = constant(false)
	end
	for _, event in { "Heartbeat", "Stepped", "PreSimulation", "PostSimulation" } do
		service[event] = host.use("signal").everyFrame(event == "Stepped")
	end
	return service
end

function builders.Workspace()
	return {
		GetServerTimeNow = function(): number
			host.note("workspace:GetServerTimeNow")
			return host.now()
		end,
	}
end

function builders.Players()
	local service = {} :: { [string]: any }
	service.PlayerAdded, firePlayerAdded = host.use("signal").new()
	service.PlayerRemoving, firePlayerRemoving = host.use("signal").new()
	function service.GetPlayers(): { any }
		standIn.touch("Players:GetPlayers()")
		return table.clone(players)
	end
	function service.GetPlayerByUserId(_: any, userId: number): any
		standIn.touch("Players:GetPlayerByUserId()")
		for _, player in players do
			if player.UserId == userId then
				return player
			end
		end
		return nil
	end
	return service
end

function builders.HttpService()
	local encode, decode = throwing(host.jsonEncode), throwing(host.jsonDecode)
	return {
		GenerateGUID = function(_: any, braces: boolean?): string
			host.note("HttpService:GenerateGUID")
			local guid = string.upper(host.guid())
			return if braces == false then guid else `\{{guid}}`
		end,
		JSONEncode = function(_: any, value: any): string
			local json, flaw = encode(value)
			if not json then
				-- Roblox encodes some such values by dropping parts of them, so its reducer would have gone on.
				standIn.touch("HttpService:JSONEncode()", `the value has no exact JSON: {flaw}`)
				error(`Can't convert to JSON: {flaw}`, 2)
			end
			return json
		end,
		JSONDecode = function(_: any, text: string): any
			return decode(text)
		end,
	}
end

function builders.EncodingService()
	local function hash(_: any, text: string, algorithm: any): any
		return throwing(host.hash)(text, algorithm.Name) or standIn.lack(`the hash {algorithm}`, "we do not provide it")
	end
	local function onBuffer(convert: (string, ...any) -> any)
		return function(_: any, input: buffer, ...: any): buffer
			return buffer.fromstring(convert(buffer.tostring(input), ...))
		end
	end
	return {
		Base64Encode = onBuffer(host.base64Encode),
		Base64Decode = onBuffer(throwing(host.base64Decode)),
		ComputeStringHash = hash,
		ComputeBufferHash = onBuffer(function(text, algorithm)
			return hash(nil, text, algorithm)
		end),
		CompressBuffer = onBuffer(function(text)
			standIn.touch("EncodingService:CompressBuffer()", "our bytes would differ from Roblox's")
			return host.compress(text)
		end),
		DecompressBuffer = onBuffer(throwing(host.decompress)),
		GetDecompressedBufferSize = function(_: any, input: buffer): number?
			local fine, text = host.pcall(host.decompress, buffer.tostring(input))
			return if fine then #text else nil
		end,
	}
end

function services.member(class: string, key: any): any
	if class == "DataModel" and key == "JobId" and host.phase == "live" then
		standIn.touch("game.JobId")
		host.jobId = host.jobId or host.guid()
		return host.jobId
	elseif class == "DataModel" and (builders[key] or host.services[key]) then
		return instance.service(key)
	end
	built[class] = built[class] or if builders[class] then builders[class]() else {}
	return built[class][key]
end

-- Runs what was bound to close, and calls `done` when all of it has ended or the time is up.
function services.close(done: () -> ())
	local bound, left = closers, #closers + 1
	closers = {}
	local deadline = task.delay(CLOSING_SECONDS, done)
	local function finish()
		left -= 1
		if left == 0 and coroutine.status(deadline) == "suspended" then
			task.cancel(deadline)
			done()
		end
	end
	for _, closer in bound do
		task.spawn(function()
			closer()
			finish()
		end)
	end
	finish()
end

-- `require("@ledger/server")`: what Roblox itself would do to a server, for a test to do instead.
local controls = {}

function controls.Start()
	for _, file in throwing(host.serverScripts)() do
		host.use("scripts").start(file)
	end
end

function controls.Leave(player: any)
	local position = table.find(players, player)
	if position then
		table.remove(players, position)
		firePlayerRemoving(player)
		player.Parent = nil
	end
end

function controls.Join(userId: number, name: string?): any
	local members = { ClassName = "Player", UserId = userId, Name = name or `Player{userId}`, Kick = controls.Leave }
	local player = instance.new(members)
	player.DisplayName, player.Parent = player.Name, instance.service("Players")
	services.member("Players", "PlayerAdded")
	table.insert(players, player)
	firePlayerAdded(player)
	return player
end

controls.Close = host.use("task").yielding(function(settle: (boolean) -> ())
	services.close(function()
		settle(true)
	end)
end)

services.controls = table.freeze(controls)

return services
