--!strict
-- A store's calls as a game makes them, for the `scripts` benchmark.

local Ledger: any = require("@ledger")

local PLAYER = { UserId = 1, Name = "First", Parent = true }

return function(game: string, kind: string, fields: any)
	local options = (require :: any)(`./games/{game}`)
	local store, names = Ledger.New(options), 0
	local session: any

	local calls: { [string]: () -> ...any } = {}

	function calls.Load()
		store:Load(PLAYER)
		session = store:Expect(PLAYER)
		return true
	end

	function calls.Unload()
		store:Unload(PLAYER)
		return true
	end

	function calls.Apply()
		return session:Apply(kind, fields)
	end

	calls["Apply, Get"] = function()
		assert(session:Apply(kind, fields))
		return session:Get()
	end

	function calls.Peek()
		return store:Peek(1):Wait()
	end

	function calls.Edit()
		return store:Edit(1, kind, fields):Wait()
	end

	function calls.Transfer()
		return store:Transfer(1, 2, 1):Wait()
	end

	function calls.Tx()
		names += 1
		local legs = { { UserId = 1, Kind = kind, Fields = fields }, { UserId = 2, Kind = kind, Fields = fields } }
		return store:Tx(`bench-{names}`, legs):Wait()
	end

	return options.Name, function(name: string, count: number)
		local call = calls[name]
		for _ = 1, count do
			local succeeded, reason = call()
			if not succeeded then
				error(`{name} is {reason}`)
			end
		end
	end
end
