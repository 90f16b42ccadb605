-- A reducer that walks down op.Path, and makes one change of any kind to a copy of what it finds there.

local function keysOf(node)
	local keys = {}
	for key in node do
		if type(key) == "number" or type(key) == "string" and key:sub(1, 1) ~= "_" then
			table.insert(keys, key)
		end
	end
	table.sort(keys, function(left, right)
		return tostring(left) < tostring(right)
	end)
	return keys
end

local function change(node, key, op, state)
	local copy, value = table.clone(node), op.Value
	if op.Kind == "Set" then
		copy[key] = value
	elseif op.Kind == "Name" then
		copy[`k{op.Pick}`] = value
	elseif op.Kind == "Append" then
		table.insert(copy, value)
	elseif op.Kind == "Clear" then
		copy[key] = nil
	elseif op.Kind == "Shift" then
		table.remove(copy, 1)
	elseif op.Kind == "Empty" then
		table.clear(copy)
	elseif op.Kind == "Rebuild" then
		copy = {}
		local keys = keysOf(node)
		for position = #keys, 1, -1 do
			copy[keys[position]] = node[keys[position]]
		end
	elseif op.Kind == "Fill" then
		for count = 1, 30 do
			copy[if #node > 0 then count else `k{count}`] = count * op.Pick
		end
	elseif op.Kind == "Sink" then
		for _ = 1, 30 do
			copy = { Below = copy }
		end
	elseif op.Kind == "Lift" then
		return node[key]
	elseif op.Kind == "Alias" then
		copy[key] = state
	elseif op.Kind == "Spoil" then
		copy[key] = math.huge
	end
	return copy
end

local function descend(node, level, op, state)
	local keys = keysOf(node)
	local key = keys[(op.Path[level] or op.Pick) % math.max(#keys, 1) + 1] or "Only"
	if level > #op.Path or type(node[key]) ~= "table" then
		return change(node, key, op, state)
	end
	local copy = table.clone(node)
	copy[key] = descend(node[key], level + 1, op, state)
	return copy
end

return {
	Name = "Reshaping",
	Default = {},
	Reducer = function(state, op)
		return descend(state, 1, op, state)
	end,
}
