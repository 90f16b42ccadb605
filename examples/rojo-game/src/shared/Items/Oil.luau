--!strict
return { Price = 15, Limit = 99, Tint = Color3.fromHex("#6b4f2a") }
