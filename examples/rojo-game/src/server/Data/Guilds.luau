--!strict
local Ledger = require("@game/ServerScriptService/Packages/Ledger")

export type Guild = { Treasury: number, Donors: { [string]: number } }

local function reduce(guild: Guild, op: any): Guild?
	if op.Kind ~= "Receive" or op.Amount <= 0 then
		return nil
	end
	local changed, donor = table.clone(guild), tostring(op.UserId)
	changed.Treasury += op.Amount
	changed.Donors = table.clone(guild.Donors)
	changed.Donors[donor] = (guild.Donors[donor] or 0) + op.Amount
	return changed
end

return Ledger.New({
	Name = "Guilds",
	Keys = "String",
	Default = { Treasury = 0, Donors = {} } :: Guild,
	Reducer = reduce,
})
