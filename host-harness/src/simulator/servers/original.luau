--!strict
-- Makes the simulator's calls on a user's copy of the Luau Ledger package. A key is `{ store, key }`.

local REAP_EVERY = 10

return function(ledger: any, now: () -> number, heroesOptions: any, guildsOptions: any): any
	ledger.UseClock(now)
	local heroes, guilds = ledger.New(heroesOptions), ledger.New(guildsOptions)
	local stores = { Heroes = heroes, Guilds = guilds }
	local calls = {}

	local function player(key: any): any
		return { UserId = key[2], Name = "Player", Parent = stores, Kick = function() end }
	end

	function calls.store(method: string, key: any, ...: any): ...any
		local store = stores[key[1]]
		return store[method](store, key[2], ...):Wait()
	end

	function calls.session(method: string, key: any, ...: any): ...any
		local session = heroes:Get(player(key))
		if method == "Apply" then
			return session:Apply(...)
		end
		return session[method](session, ...):Wait()
	end

	function calls.hasSession(key: any): boolean
		-- It throws once the store is destroyed.
		local isOpen, isLoaded = pcall(heroes.IsLoaded, heroes, player(key))
		return isOpen and isLoaded
	end

	function calls.Ticks(key: any, count: number): ...any
		for _ = 2, count do
			calls.session("Apply", key, "Tick")
		end
		return calls.session("Apply", key, "Tick")
	end

	function calls.Tx(id: string, given: { any }): ...any
		local legs = {}
		for index, leg in given do
			local key = leg[1]
			legs[index] = { Store = stores[key[1]], Kind = "Move", Fields = leg[2] }
			legs[index][if key[1] == "Heroes" then "UserId" else "Key"] = key[2]
		end
		return legs[1].Store:Tx(id, legs):Wait()
	end

	function calls.PeekVersion(key: any): ...any
		local versions, reason = calls.store("History", key, 3)
		if versions and #versions > 0 then
			return calls.store("PeekVersion", key, versions[#versions].Version)
		end
		return versions, reason
	end

	function calls.Load(key: any): ...any
		heroes:Load(player(key))
		return nil, if calls.hasSession(key) then nil else "Unresolved"
	end

	function calls.Unload(key: any)
		heroes:Unload(player(key))
	end

	function calls.Sweep()
		for _ = 1, REAP_EVERY do
			ledger.Sweep()
		end
	end

	function calls.Destroy()
		heroes:Destroy()
	end

	calls.CloseAll = ledger.CloseAll
	return calls
end
