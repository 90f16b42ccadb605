--!strict
local ReplicatedStorage = game:GetService("ReplicatedStorage")
local ServerScriptService = game:GetService("ServerScriptService")

local Items = require(ReplicatedStorage.Shared.Items)
local Ledger = require(ServerScriptService.Packages.Ledger)
local Products = require(ReplicatedStorage.Shared.Products)

export type Profile = { Coins: number, Bag: { [string]: number } }

local function withCoins(profile: Profile, change: number): Profile?
	if profile.Coins + change < 0 then
		return nil
	end
	local changed = table.clone(profile)
	changed.Coins += change
	return changed
end

local handlers: { [string]: (Profile, any) -> Profile? } = {}

function handlers.Buy(profile, op)
	local item, owned = Items[op.Item], profile.Bag[op.Item] or 0
	local paid = if item and owned < item.Limit then withCoins(profile, -item.Price) else nil
	if paid then
		paid.Bag = table.clone(profile.Bag)
		paid.Bag[op.Item] = owned + 1
	end
	return paid
end

function handlers.Receipt(profile, op)
	local product = Products[tostring(op.ProductId)]
	return if product then withCoins(profile, product.Coins) else nil
end

function handlers.Donate(profile, op)
	return if op.Amount > 0 then withCoins(profile, -op.Amount) else nil
end

local function renameGold(old: any): any
	local profile = table.clone(old)
	profile.Coins, profile.Gold = old.Gold or old.Coins, nil
	return profile
end

-- The bag was once a list with an entry for each copy.
local function countItems(old: any): any
	local profile = table.clone(old)
	profile.Bag, profile.Inventory = {}, nil
	for _, name in old.Inventory or {} do
		profile.Bag[name] = (profile.Bag[name] or 0) + 1
	end
	return profile
end

return Ledger.New({
	Name = "Profiles",
	Default = { Coins = 200, Bag = {} } :: Profile,
	Balance = "Coins",
	Migrations = { renameGold, countItems },
	Reducer = function(profile: Profile, op: any): Profile?
		local handler = handlers[op.Kind]
		return if handler then handler(profile, op) else nil
	end,
})
