--!strict
-- Color3, CFrame, Enum and their kin. The lune-roblox crate does the work, behind wrappers that give Roblox's
-- native vectors and string errors, stop a reducer at a member the crate lacks, and correct where it differs.

local host: any = ...
local standIn = host.use("standIn")
local crate = host.datatypes()
host.use("vector3")

local LACKING = "we do not provide it"
local OPERATORS: { [string]: (any, any) -> any } = {
	__add = function(left, right)
		return left + right
	end,
	__sub = function(left, right)
		return left - right
	end,
	__mul = function(left, right)
		return left * right
	end,
	__div = function(left, right)
		return left / right
	end,
	__idiv = function(left, right)
		return left // right
	end,
	__unm = function(value)
		return -value
	end,
	__eq = function(left, right)
		return left == right
	end,
	__tostring = tostring,
}

-- Older spellings that Roblox still accepts.
local ALIASES: { [string]: string } = { p = "Position", lookVector = "LookVector", inverse = "Inverse", lerp = "Lerp" }
for _, name in { "R", "G", "B", "X", "Y", "Z", "Magnitude", "Unit" } do
	ALIASES[string.lower(name)] = name
end

-- Members whose answers are not Roblox's.
local WITHHELD = { ["BrickColor.random"] = true, ["Vector2.Sign"] = true, ["Vector2.FuzzyEq"] = true }

local inner: { [any]: any } = setmetatable({}, { __mode = "k" }) :: any
-- Enum items are one value each, so that they can key a table.
local interned: { [any]: any } = {}
local makers: { [string]: () -> any } = {}
local outward: (any) -> any

local function inward(value: any): any
	return if type(value) == "vector" then crate.Vector3.new(value.x, value.y, value.z) else inner[value] or value
end

local function wrapFunction(work: (...any) -> ...any): (...any) -> ...any
	local call = standIn.throwing(work)
	return function(...)
		local arguments = table.pack(...)
		for index = 1, arguments.n do
			local description = standIn.describe(arguments[index])
			if description then
				return standIn.lack(description)
			end
			arguments[index] = inward(arguments[index])
		end
		local results = table.pack(call(table.unpack(arguments, 1, arguments.n)))
		for index = 1, results.n do
			results[index] = outward(results[index])
		end
		return table.unpack(results, 1, results.n)
	end
end

local CORRECTIONS: { [string]: (any) -> any } = {
	-- The crate gives these in the order of a hash map.
	["Enum.GetEnumItems"] = function(list)
		return function(enum: any)
			local items = list(enum)
			table.sort(items, function(left: any, right: any)
				return left.Value < right.Value
			end)
			return items
		end
	end,
	-- The crate takes the axis to be a unit vector already.
	["CFrame.fromAxisAngle"] = function(rotate)
		return function(axis: any, angle: number)
			return rotate(axis.Unit, angle)
		end
	end,
	-- The crate panics on text that is not ASCII.
	["Color3.fromHex"] = function(parse)
		return function(text: any)
			return parse(if string.match(text, "^#?%x+$") then text else "")
		end
	end,
	["Color3.ToHSV"] = function(convert)
		return function(color: any)
			local sum = color.R + color.G + color.B
			return (if sum == sum then convert else standIn.lack("Color3:ToHSV() of NaN", LACKING))(color)
		end
	end,
}

local function read(owner: any, key: any): any
	return owner[key]
end

local function member(owner: any, kind: string, key: any): any
	local fine, found = host.pcall(read, owner, key)
	if (not fine or found == nil) and ALIASES[key] and not string.find(kind, "^Enum") then
		fine, found = host.pcall(read, owner, ALIASES[key])
	end
	local name = `{kind}.{key}`
	if not fine or found == nil or WITHHELD[name] then
		return standIn.lack(if kind == "Enum" then `{owner}.{key}` else name, LACKING)
	end
	return outward(if CORRECTIONS[name] then CORRECTIONS[name](found) else found)
end

local function define(kind: string): () -> any
	local metatable: { [string]: any } = { __type = kind }
	-- Enums never change, and a library may name one on every request.
	local known: { [any]: any }? = if string.find(kind, "^Enum") then {} else nil
	function metatable.__index(value: any, key: any): any
		if not known or key == nil then
			return member(inner[value], kind, key)
		end
		local members = known[value] or {}
		known[value], members[key] = members, members[key] or member(inner[value], kind, key)
		return members[key]
	end
	for name, operator in OPERATORS do
		-- The crate gives Color3 arithmetic, which is an error in Roblox.
		if kind ~= "Color3" or name == "__eq" or name == "__tostring" then
			metatable[name] = wrapFunction(operator)
		end
	end
	return host.kind(metatable)
end

function outward(value: any): any
	local kind = typeof(value)
	if kind == "function" then
		return wrapFunction(value)
	elseif kind == "table" then
		local list = {}
		for key, item in value do
			list[key] = outward(item)
		end
		return list
	elseif type(value) ~= "userdata" or standIn.describe(value) then
		return value
	end
	local wrapper = interned[value] or host.asVector(value)
	if not wrapper then
		makers[kind] = makers[kind] or define(kind)
		wrapper = makers[kind]()
		inner[wrapper] = value
		interned[value] = if string.find(kind, "^Enum") then wrapper else nil
	end
	return wrapper
end

local function library(_: any, name: string): any
	local constructors = {
		__index = function(_, key: any): any
			return member(crate[name], name, key)
		end,
	}
	return if name == "Enum" then outward(crate.Enum) else table.freeze(setmetatable({}, constructors))
end

local globals: any = setmetatable({}, { __index = library })

return {
	globals = globals,
}
