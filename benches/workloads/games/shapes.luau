--!strict
-- One game for records of unusual shapes. `generate_shapes` writes the records, and each uses its own kinds of op.

type Data = { [any]: any }

local function with(data: Data, key: any, value: any): Data
	local copy = table.clone(data)
	copy[key] = value
	return copy
end

local function deepCopy(value: any): any
	if type(value) ~= "table" then
		return value
	end
	local copy = {}
	for key, inner in value :: Data do
		copy[key] = deepCopy(inner)
	end
	return copy
end

local function growLeaf(branch: Data): Data
	return if branch.Next then with(branch, "Next", growLeaf(branch.Next)) else with(branch, "Count", branch.Count + 1)
end

local on: { [string]: (Data, Data) -> Data? } = {}

function on.Score(state, op)
	return with(state, "Scores", with(state.Scores, op.Player, (state.Scores[op.Player] or 0) + op.Points))
end

function on.Grow(state, op)
	return with(state, "Trees", with(state.Trees, op.Tree, growLeaf(state.Trees[op.Tree])))
end

function on.Write(state, op)
	return with(state, "Pages", with(state.Pages, op.Page, state.Pages[op.Page] .. op.Text))
end

function on.Dig(state, op)
	local old = state.Chunks[op.Chunk]
	local chunk = buffer.create(buffer.len(old))
	buffer.copy(chunk, 0, old)
	buffer.writeu8(chunk, op.Cell, 0)
	return with(state, "Chunks", with(state.Chunks, op.Chunk, chunk))
end

-- Reads two of Ledger's books: a reward needs an earlier one, and no transfer under way.
function on.Claim(state, op)
	local earned = state._Received[`o:{op.After}`] ~= nil and next(state._Held or {}) == nil
	return if earned then with(state, "Gold", state.Gold + 1) else nil
end

-- Copies everything, as many games do.
function on.Stock(state, op)
	local copy = deepCopy(state)
	copy.Shelves[op.Shelf].Count += 1
	return copy
end

-- Builds its result from nothing, so Ledger has to put its own fields back.
function on.Earn(state, op)
	return { Gold = state.Gold + op.Amount }
end

return {
	Name = "Shapes",
	Balance = "Gold",
	Default = { Gold = 0 },
	Reducer = function(state: Data, op: Data): Data?
		return on[op.Kind](state, op)
	end,
}
