--!strict
-- The simulated game, as game.rs has it in Rust. Gives the options of one store in one build.

local function reduce(state: any, op: any): any
	if op.Kind == "Tick" then
		return state
	end
	local left = state[op.Field] + op.Amount
	if left < 0 then
		return nil
	end
	local after = table.clone(state)
	after[op.Field] = left
	after.Marks = table.clone(state.Marks)
	after.Marks[op.Mark] = (state.Marks[op.Mark] or 0) + 1
	after.Pad = if op.Fill then string.rep("a", op.Fill) else state.Pad
	return after
end

local function migrate(state: any): any
	state.Level += 1
	return state
end

return function(name: string, default: any): any
	local migrations = { { Apply = migrate, Compatible = true }, { Apply = migrate, Compatible = false } }
	return {
		Name = name,
		Keys = if name == "Heroes" then "Player" else "String",
		Default = default,
		Balance = "Gold",
		Reducer = reduce,
		Migrations = table.move(migrations, 1, default.Level, 1, {}),
	}
end
