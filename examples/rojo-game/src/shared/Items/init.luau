--!strict
-- Every item by name. Add one by adding a module beside this file.

export type Item = { Price: number, Limit: number, Tint: Color3, Model: Instance?, Flicker: TweenInfo? }

local Items: { [string]: Item } = {}
for _, module in script:GetChildren() do
	Items[module.Name] = (require :: any)(module)
end

return table.freeze(Items)
