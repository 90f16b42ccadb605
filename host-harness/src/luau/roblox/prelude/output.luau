--!strict
-- `print` and `warn`.

local host: any = ...

local function writer(isWarning: boolean)
	return function(...: any)
		local parts = table.pack(...)
		for index = 1, parts.n do
			parts[index] = tostring(parts[index])
		end
		host.write(isWarning, table.concat(parts, " "))
	end
end

return { globals = { print = writer(false), warn = writer(true) } }
