--!strict
--!optimize 2
-- Carries out the core's orders and answers its questions. States are frozen tables, which stay here between ops.

local parts = ...
local error, pcall, rawget, rawset, setmetatable = error, pcall, rawget, rawset, setmetatable
local table, type = table, type
local environment, freeze, freezeOne, mail = parts.environment, parts.freeze, parts.freezeOne, parts.mail

type Table = { [any]: any }

local ABSENT = mail.ABSENT
local DONE = { tag = "Done" }
local VALUE = { tag = "Value" }

local reducer: any, migrations: { any }
local slots: { [number]: any } = {}
local tokens: { [Table]: number } = setmetatable({}, { __mode = "k" }) :: any
-- The tables of each slot's last outline, until their tokens come.
local outlined: { [number]: { Table }? } = {}

-- The core asks only about slots that it filled, so an empty one was filled in a VM that has since been thrown away.
local function kept(slot: number): any
	if slots[slot] == nil then
		error("the state was lost when the game's Luau had to be stopped", 0)
	end
	return slots[slot]
end

local function field(source: any, key: string): any
	return if type(source) == "table" then rawget(source, key) else nil
end

local function follow(slot: number, path: { string }): any
	local value = kept(slot)
	for _, key in path do
		value = field(value, key)
	end
	return value
end

local orders = {}

function orders.Load(order: Table)
	slots[order.into] = order.value
end

function orders.Freeze(order: Table)
	freeze(slots[order.slot])
end

function orders.Patch(order: Table)
	local source = slots[order.from]
	slots[order.into] = source
	if type(source) ~= "table" then
		return
	end
	local patched = parts.patch(source, order.entries, order.inPlace)
	for _, link in order.links do
		if link[2] and slots[link[2]] == nil then
			slots[order.into] = nil
			return
		end
		rawset(patched, `_{link[1]}`, link[2] and slots[link[2]])
	end
	slots[order.into] = freezeOne(patched)
end

function orders.Remember(order: Table)
	local written = outlined[order.slot] or {}
	for _, pair in order.tokens do
		local measured = written[pair[1] + 1]
		if measured then
			tokens[measured] = pair[2]
		end
	end
	outlined[order.slot] = nil
end

function orders.Release(order: Table)
	slots[order.slot] = nil
end

-- Each gives the reply, and what to enclose with it.
local questions: { [string]: (Table) -> (Table, Table?) } = {}

function questions.Nothing()
	return DONE, nil
end

function questions.Read(question)
	local source, values = follow(question.slot, question.path), {}
	for index, key in question.keys do
		local value = field(source, key)
		values[index] = if type(value) == "table" then {} elseif value == nil then ABSENT else value
	end
	return VALUE, { value = values }
end

function questions.Fill(question)
	local target = follow(question.slot, question.path)
	if type(target) ~= "table" or table.isfrozen(target) then
		return { tag = "Failed", value = { tag = "Frozen" } }, nil
	end
	for key, value in question.entries do
		rawset(target, key, value)
	end
	return DONE, nil
end

function questions.Migrate(question)
	local migrated, failure = parts.migrate(migrations[question.step], kept(question.slot))
	slots[question.slot] = migrated or slots[question.slot]
	return if failure then { tag = "Failed", value = failure } else DONE, nil
end

local function outline(slot: number): Table
	outlined[slot] = {}
	return { value = kept(slot), state = true, tokens = tokens, written = outlined[slot] }
end

function questions.Reduce(question)
	local report, state, meddled, op = parts.reduce(reducer, kept(question.from), question.ops, question.shortcuts)
	slots[question.into], slots[question.meddled] = state, meddled
	local isOutlined = question.shortcuts.outline and not report.stop
	return { tag = "Reduced", value = report }, if isOutlined then outline(question.into) else op and { value = op }
end

function questions.Export(question)
	local form = question.form
	if form.tag == "Outline" then
		return VALUE, outline(question.slot)
	end
	return VALUE, { value = kept(question.slot), state = true, unlike = form.tag == "Unlike" and kept(form.value) }
end

function questions.Pick(question)
	slots[question.into] = field(kept(question.from), `_{question.field}`)
	return VALUE, { value = slots[question.into] }
end

local function failIfHalted()
	local halt = environment.halt
	environment.halt = nil
	if halt then
		error(halt, 0)
	end
end

local function start(source: () -> any)
	-- The VM looks up names such as `Vector3.new` as it loads a script, whether or not they will be used.
	environment.halt = nil
	local ran, options = pcall(source)
	failIfHalted()
	if not ran then
		error(options, 0)
	end
	local definition
	definition, migrations = parts.readOptions(options)
	reducer = options.Reducer
	return mail.send(definition, { value = options.Default })
end

local function serve()
	local batch = mail.receive()
	environment.halt = nil
	for _, order in batch.orders do
		orders[order.tag](order)
	end
	local reply, enclosure = questions[batch.question.tag](batch.question)
	failIfHalted()
	return mail.send(reply, enclosure)
end

return start, mail.makeRoom, serve
