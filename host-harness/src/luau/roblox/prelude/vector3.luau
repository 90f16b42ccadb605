--!strict
-- Vector3 as Roblox has it: Luau's own vector, which compares and keys tables by value.

local host: any = ...

local getters: { [string]: (vector) -> any } = { Magnitude = vector.magnitude, Unit = vector.normalize }
getters.magnitude, getters.unit = getters.Magnitude, getters.Unit

local methods: { [string]: any } = {
	Abs = vector.abs,
	Angle = vector.angle,
	Ceil = vector.ceil,
	Cross = vector.cross,
	Dot = vector.dot,
	Floor = vector.floor,
	Max = vector.max,
	Min = vector.min,
	Sign = vector.sign,
	Lerp = function(from: vector, to: vector, alpha: number): vector
		return from + (to - from) * alpha
	end,
}

local function lack(key: any): any
	return host.use("standIn").lack(`Vector3.{key}`, "we do not provide it")
end

local axisOf = (getmetatable(vector.zero :: any) :: any).__index

host.setVectorMetatable(table.freeze({
	__type = "Vector3",
	__index = function(value: vector, key: any): any
		if getters[key] then
			return getters[key](value)
		elseif type(key) == "string" and string.match(key, "^[xyzXYZ]$") then
			return axisOf(value, key)
		end
		return methods[key :: any] or lack(key)
	end,
}))

local vector3: { [string]: any } = {
	zero = vector.zero,
	one = vector.one,
	xAxis = vector.create(1, 0, 0),
	yAxis = vector.create(0, 1, 0),
	zAxis = vector.create(0, 0, 1),
	new = function(x: number?, y: number?, z: number?): vector
		return vector.create(x or 0, y or 0, z or 0)
	end,
}

local function fromEnum(constructor: string)
	return function(item: any): vector
		return host.use("datatypes").globals.Vector3[constructor](item)
	end
end

vector3.FromAxis, vector3.FromNormalId = fromEnum("fromAxis"), fromEnum("fromNormalId")
vector3.fromAxis, vector3.fromNormalId = vector3.FromAxis, vector3.FromNormalId

local missing = {
	__index = function(_, key: any): any
		return lack(key)
	end,
}

return { globals = { Vector3 = table.freeze(setmetatable(vector3, missing)) } }
