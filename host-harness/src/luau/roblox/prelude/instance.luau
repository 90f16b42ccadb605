--!strict
-- Instances: those of the project, which scripts can walk but not rearrange, and the few that the server makes.

local host: any = ...
local standIn = host.use("standIn")

local OPAQUE = ""
local PLACE_ONLY = "it is not in the project's files, so it can exist only in the place file"
local SUPERCLASSES: { [string]: string } = {
	Script = "BaseScript",
	LocalScript = "Script",
	BaseScript = "LuaSourceContainer",
	ModuleScript = "LuaSourceContainer",
	StringValue = "ValueBase",
}

type Record = { id: number?, parent: number?, path: string, open: boolean?, file: string?, members: { [any]: any } }

local instance = {}
local methods: { [string]: any } = {}

local records: { [any]: Record } = setmetatable({}, { __mode = "k" }) :: any
local byId: { [number]: any } = {}
local child, children = standIn.throwing(host.child), standIn.throwing(host.children)
local make: () -> any

local function of(id: number?): any
	if id and not byId[id] then
		local name, class, path, parent, open, file, fault = host.describe(id)
		if class == OPAQUE then
			byId[id] = standIn.new(path, fault or `we cannot see into {file}`, name)
		else
			byId[id] = make()
			local members = { Name = name, ClassName = class }
			records[byId[id]] = { id = id, parent = parent, path = path, open = open, file = file, members = members }
		end
	end
	return id and byId[id]
end

local function find(self: any, name: any): any
	local id = records[self].id
	return if id and type(name) == "string" then of(child(id, name)) else nil
end

local function absent(self: any, name: any): any
	return standIn.lack(`{records[self].path}.{name}`, PLACE_ONLY, tostring(name))
end

local function first(list: { any }, fits: (any) -> boolean): any
	for _, candidate in list do
		if records[candidate] and fits(candidate) then
			return candidate
		end
	end
	return nil
end

local function ancestors(self: any): { any }
	local list = {}
	while self.Parent do
		self = self.Parent
		table.insert(list, self)
	end
	return list
end

local function gather(self: any, deep: boolean, list: { any }): { any }
	local id = records[self] and records[self].id
	for _, childId in if id then children(id) else {} do
		table.insert(list, of(childId))
		if deep then
			gather(of(childId), true, list)
		end
	end
	return list
end

-- An instance that the project leaves empty and open is filled in Studio, so an empty list would be wrong.
local function lister(method: string, deep: boolean)
	return function(self: any): any
		local list, record = gather(self, deep, {}), records[self]
		return if #list == 0 and record.open then standIn.lack(`{record.path}:{method}()`, PLACE_ONLY) else list
	end
end

methods.GetChildren, methods.GetDescendants = lister("GetChildren", false), lister("GetDescendants", true)

function methods.IsA(self: any, class: string): boolean
	local own: string? = self.ClassName
	while own and own ~= class do
		own = SUPERCLASSES[own]
	end
	return own ~= nil or class == "Instance" or class == "Object"
end

local MATCHERS: { [string]: (any, string) -> boolean } = {
	[""] = function(self, name)
		return self.Name == name
	end,
	OfClass = function(self, class)
		return self.ClassName == class
	end,
	WhichIsA = methods.IsA,
}
for suffix, matches in MATCHERS do
	methods[`FindFirstAncestor{suffix}`] = function(self: any, wanted: string): any
		return first(ancestors(self), function(candidate)
			return matches(candidate, wanted)
		end)
	end
	methods[`FindFirstChild{suffix}`] = function(self: any, wanted: string, deep: boolean?): any
		local found = if suffix == "" then find(self, wanted) else nil
		if not found and (deep or suffix ~= "") then
			found = first(gather(self, deep == true, {}), function(candidate)
				return matches(candidate, wanted)
			end)
		end
		return found or if records[self].open or standIn.describe(wanted) then absent(self, wanted) else nil
	end
end

function methods.WaitForChild(self: any, name: string, timeout: number?): any
	return if timeout then methods.FindFirstChild(self, name) else find(self, name) or absent(self, name)
end

function methods.GetFullName(self: any): string
	return records[self].path
end

function methods.IsDescendantOf(self: any, ancestor: any): boolean
	return table.find(ancestors(self), ancestor) ~= nil
end

function methods.IsAncestorOf(self: any, descendant: any): boolean
	return methods.IsDescendantOf(descendant, self)
end

local function index(self: any, key: any): any
	local record = records[self]
	local member = record.members[key]
	if member == nil then
		local class = record.members.ClassName
		local isService = class == "DataModel" or (record.parent and of(record.parent).ClassName == "DataModel")
		if key == "Parent" then
			return of(record.parent)
		elseif key == "Value" and class == "StringValue" and record.file then
			return host.text(record.file)
		elseif isService and not methods[key] then
			member = host.use("services").member(class, key)
		end
	end
	if member ~= nil then
		return member
	end
	return methods[key] or find(self, key) or absent(self, key)
end

make = host.kind({
	__type = "Instance",
	__index = index,
	__newindex = function(self: any, key: any, value: any)
		standIn.touch(`{records[self].path}.{key}`)
		records[self].members[key] = value
	end,
	__tostring = function(self: any): string
		return self.Name
	end,
})

function instance.idOf(value: any): number?
	return records[value].id
end

function instance.ofFile(file: string): any
	return of(host.instanceOf(file))
end

function instance.service(name: string): any
	return host.services[name] or of(host.service(name))
end

-- An instance outside the project's tree, with just these members.
function instance.new(members: { [any]: any }): any
	local value = make()
	records[value] = { path = members.Name, members = members }
	return value
end

local function create(class: string): any
	if class ~= "BindableEvent" or host.phase ~= "live" then
		return standIn.lack(`Instance.new("{class}")`)
	end
	local event, fire = host.use("signal").new()
	local function fireEvent(_: any, ...: any)
		fire(...)
	end
	return instance.new({ Name = "Event", ClassName = class, Event = event, Fire = fireEvent })
end

local function fromExisting(): any
	return standIn.lack("Instance.fromExisting()")
end

instance.globals = setmetatable({ Instance = table.freeze({ new = create, fromExisting = fromExisting }) }, {
	__index = function(_, name: string): any
		return if string.lower(name) == "game" then of(host.game()) else instance.service("Workspace")
	end,
})

return instance
