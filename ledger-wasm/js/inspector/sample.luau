--!strict
-- The game that the inspector opens with.

local PRICES: { [string]: number } = { Lantern = 120, Oil = 15, Rope = 40 }

local function reducer(state: any, op: any): any
	local new = table.clone(state)
	if op.Kind == "Earn" and op.Amount > 0 then
		new.Gold += op.Amount
	elseif op.Kind == "Buy" and PRICES[op.Item] and PRICES[op.Item] <= state.Gold then
		new.Gold -= PRICES[op.Item]
		new.Bag = table.clone(state.Bag)
		new.Bag[op.Item] = (state.Bag[op.Item] or 0) + 1
	elseif op.Kind == "Explore" then
		new.Journal = table.clone(state.Journal)
		table.insert(new.Journal, { Place = op.Place, Found = op.Found })
	else
		return nil
	end
	return new
end

return {
	Name = "Explorers",
	Balance = "Gold",
	Default = { Gold = 100, Gems = 0, Bag = {}, Journal = {} },
	Reducer = reducer,
}
