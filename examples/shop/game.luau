--!strict
-- A shop in one file: the table that a game would give Ledger.New.

type State = { Gold: number, Stock: number, Items: { [string]: number } }
type Op = { Kind: string, Amount: unknown, Item: unknown }

local PRICES: { [string]: number } = { Sword = 60, Shield = 40, Potion = 5 }

-- Each of these gives nil, which refuses the op, rather than let a count fall below 0.
local function add(state: State, field: "Gold" | "Stock", change: number): State?
	local changed = table.clone(state) :: any
	changed[field] += change
	return if changed[field] >= 0 then changed else nil
end

local function addItem(state: State, item: string, change: number): State?
	local count = (state.Items[item] or 0) + change
	local changed = table.clone(state)
	changed.Items = table.clone(state.Items)
	changed.Items[item] = if count > 0 then count else nil :: any
	return if count >= 0 then changed else nil
end

local function reduce(state: State, op: Op): State?
	local kind, amount, item = op.Kind, op.Amount, op.Item
	if type(amount) == "number" and amount > 0 and amount % 1 == 0 then
		if kind == "Earn" then
			return add(state, "Gold", amount)
		elseif kind == "Spend" then
			return add(state, "Gold", -amount)
		elseif kind == "Restock" then
			return add(state, "Stock", amount)
		end
	end
	if type(item) == "string" and PRICES[item] then
		if kind == "Give" then
			return addItem(state, item, 1)
		elseif kind == "Take" then
			return addItem(state, item, -1)
		elseif kind == "Buy" then
			local paid = add(state, "Gold", -PRICES[item])
			return paid and addItem(paid, item, 1)
		end
	end
	return nil
end

return {
	Name = "Shop",
	Keys = "String",
	Balance = "Gold",
	Default = { Gold = 100, Stock = 0, Items = {} },
	Reducer = reduce,
}
