--!strict
--!optimize 2
-- Reads and writes packed values in the one buffer that JavaScript can reach.

local parts = ...
local assert, buffer, error, getmetatable, math = assert, buffer, error, getmetatable, math
local newproxy, pcall, rawequal, rawget, table = newproxy, pcall, rawequal, rawget, table
local tostring, type = tostring, type

local NIL, FALSE, TRUE, NUMBER, STRING, BUFFER, UNSTORABLE, TABLE, MEASURED = 0, 1, 2, 3, 4, 5, 6, 7, 8
local NESTING_MAX, BYTES_MAX = parts.NESTING_MAX, parts.BYTES_MAX
local OVERFLOW = {}
-- Stands for nil as the value of a field that was read, or of an item to be written.
local ABSENT = newproxy()

type Table = { [any]: any }

local box = buffer.create(4096)
local room = buffer.len(box)

local announced: buffer? = nil

-- The buffer's address and size, if it is a new one. Each result that crosses costs more than a small op.
local function announce(): ...any
	if announced == box then
		return
	end
	announced = box
	return tostring(box), room
end

local function grow(needed: number, kept: number)
	local grown = buffer.create(math.max(needed, room * 2))
	buffer.copy(grown, 0, box, 0, kept)
	box, room = grown, buffer.len(grown)
end

-- Gives the value at `at`, and where it ends.
local function read(from: buffer, at: number): (any, number)
	local tag = buffer.readu8(from, at)
	if tag == TABLE then
		local length, fields = buffer.readu32(from, at + 5), buffer.readu32(from, at + 9)
		local built: Table = if length > 0 then table.create(length) else {}
		at += 13
		for index = 1, length do
			if buffer.readu8(from, at) == NUMBER then
				built[index] = buffer.readf64(from, at + 1)
				at += 9
			else
				built[index], at = read(from, at)
			end
		end
		-- The commonest keys and values are read in line, since a call costs more than they do.
		for _ = 1, fields do
			local key
			if buffer.readu8(from, at) == STRING then
				local bytes = buffer.readu32(from, at + 1)
				key = buffer.readstring(from, at + 5, bytes)
				at += 5 + bytes
			else
				key, at = read(from, at)
			end
			local first = buffer.readu8(from, at)
			if first == NUMBER then
				built[key] = buffer.readf64(from, at + 1)
				at += 9
			elseif first == STRING then
				local bytes = buffer.readu32(from, at + 1)
				built[key] = buffer.readstring(from, at + 5, bytes)
				at += 5 + bytes
			elseif first == NIL then
				built[key] = ABSENT
				at += 1
			else
				built[key], at = read(from, at)
			end
		end
		return built, at
	elseif tag == NUMBER then
		return buffer.readf64(from, at + 1), at + 9
	elseif tag <= TRUE then
		return if tag == NIL then nil else tag == TRUE, at + 1
	end
	local bytes = buffer.readu32(from, at + 1)
	local text = buffer.readstring(from, at + 5, bytes)
	return if tag == STRING then text elseif tag == BUFFER then buffer.fromstring(text) else newproxy(), at + 5 + bytes
end

local function describe(value: any): string
	local kind = type(value)
	return if kind == "userdata" then "an engine value" elseif kind == "nil" then "nothing" else `a {kind}`
end

local function reserve(at: number, bytes: number)
	if at + bytes > BYTES_MAX then
		error(OVERFLOW)
	end
	grow(at + bytes + 32, at)
end

local function writeText(at: number, tag: number, text: string): number
	local bytes = #text
	if at + bytes + 5 > room then
		reserve(at, bytes)
	end
	buffer.writeu8(box, at, tag)
	buffer.writeu32(box, at + 1, bytes)
	buffer.writestring(box, at + 5, text)
	return at + 5 + bytes
end

local function writeNumber(at: number, number: number): number
	if at + 9 > room then
		reserve(at, 9)
	end
	buffer.writeu8(box, at, NUMBER)
	buffer.writef64(box, at + 1, number)
	return at + 9
end

-- The length of a table whose keys are exactly 1 to n, and otherwise 0.
local function listLength(source: Table): number
	if source[1] == nil then
		return 0
	end
	local count = 0
	for _ in source do
		count += 1
	end
	for index = 2, count do
		if source[index] == nil then
			return 0
		end
	end
	return count
end

-- How the value being written is cut down.
local withoutBooks = false
local tokens: { [Table]: number }? = nil
local written: { Table } = {}

-- Writes `value`, less the entries that are the very same in `other`. Gives where it ends.
local function write(at: number, value: any, other: any, depth: number): number
	local kind = type(value)
	if kind == "string" then
		return writeText(at, STRING, value)
	elseif kind == "number" then
		return writeNumber(at, value)
	elseif at + 13 > room then
		reserve(at, 13)
	end
	if kind ~= "table" then
		if kind == "boolean" or value == nil or value == ABSENT then
			buffer.writeu8(box, at, if value == true then TRUE elseif value == false then FALSE else NIL)
			return at + 1
		end
		return if kind == "buffer"
			then writeText(at, BUFFER, buffer.tostring(value))
			else writeText(at, UNSTORABLE, describe(value))
	end

	local token = tokens and depth > 0 and tokens[value]
	if token then
		buffer.writeu8(box, at, MEASURED)
		buffer.writeu32(box, at + 1, token % 2 ^ 32)
		buffer.writeu32(box, at + 5, token // 2 ^ 32)
		return at + 9
	elseif getmetatable(value) ~= nil then
		return writeText(at, UNSTORABLE, "a table with a metatable")
	elseif depth > NESTING_MAX then
		error(OVERFLOW)
	end

	local start, fields, compared = at, 0, type(other) == "table"
	local length = if compared then 0 else listLength(value)
	at += 13
	for index = 1, length do
		local item = value[index]
		at = if type(item) == "number" then writeNumber(at, item) else write(at, item, nil, depth + 1)
	end
	if length == 0 then
		local skipsBooks = depth == 0 and withoutBooks
		for key, entry in value do
			local counterpart = if compared then rawget(other, key) else nil
			if (compared and rawequal(entry, counterpart)) or (skipsBooks and table.find(parts.BOOK_FIELDS, key)) then
				continue
			elseif type(key) == "string" then
				at = writeText(at, STRING, key)
			else
				at = write(at, if type(key) == "table" then newproxy() else key, nil, depth)
			end
			if type(entry) == "string" then
				at = writeText(at, STRING, entry)
			elseif type(entry) == "number" then
				at = writeNumber(at, entry)
			else
				at = write(at, entry, counterpart, depth + 1)
			end
			fields += 1
		end
	end
	buffer.writeu8(box, start, TABLE)
	buffer.writeu32(box, start + 1, at - start - 13)
	buffer.writeu32(box, start + 5, length)
	buffer.writeu32(box, start + 9, fields)
	if tokens and depth > 0 then
		table.insert(written, value)
	end
	return at
end

-- A value to send after a reply. A `state` goes without its books, and with `tokens` as an outline.
export type Enclosure = {
	value: any,
	state: boolean?,
	unlike: any,
	tokens: { [Table]: number }?,
	written: { Table }?,
}

-- Writes a reply, after a number that says where it ends.
local function send(reply: Table, enclosure: Enclosure?): ...any
	withoutBooks, tokens = false, nil
	local at = write(writeNumber(0, 0), reply, nil, 0)
	if enclosure then
		withoutBooks, tokens, written = enclosure.state == true, enclosure.tokens, enclosure.written or {}
		local fitted, ending = pcall(write, at, enclosure.value, enclosure.unlike, 0)
		assert(fitted or ending :: any == OVERFLOW, "a state could not be copied out of the Luau VM")
		at = if fitted
			then ending
			else writeText(at, UNSTORABLE, "a table that contains itself, or is too deep or too large to copy")
	end
	writeNumber(0, at)
	return announce()
end

parts.mail = {
	ABSENT = ABSENT,
	describe = describe,
	send = send,
	receive = function(): any
		return (read(box, 0))
	end,
	makeRoom = function(bytes: number): ...any
		grow(bytes, 0)
		return announce()
	end,
}
