--!strict
local Guilds = require("@self/Guilds")
local Profiles = require("@self/Profiles")

local Data = { Guilds = Guilds, Profiles = Profiles }

-- Moves coins from a player to a guild: both records change, or neither does.
function Data.Donate(donationId: string, userId: number, guild: string, amount: number): (boolean, string?)
	return Profiles:Tx(donationId, {
		{ UserId = userId, Kind = "Donate", Fields = { Amount = amount } },
		{ Store = Guilds, Key = guild, Kind = "Receive", Fields = { Amount = amount, UserId = userId } },
	}):Wait()
end

return table.freeze(Data)
