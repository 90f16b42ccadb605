--!strict
local ReplicatedStorage = game:GetService("ReplicatedStorage")

return {
	Price = 120,
	Limit = 3,
	Tint = Color3.fromRGB(255, 196, 92),
	-- The models are built in Studio, so they are only in the place file.
	Model = ReplicatedStorage:WaitForChild("Models"):WaitForChild("Lantern"),
	Flicker = TweenInfo.new(0.4),
}
