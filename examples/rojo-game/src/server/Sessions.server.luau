--!strict
local Players = game:GetService("Players")

local Data = require(script.Parent.Data)
local Ledger = require(script.Parent.Parent.Packages.Ledger)

Players.PlayerAdded:Connect(function(player)
	Data.Profiles:Load(player)
	local session = Data.Profiles:Get(player)
	if session then
		player:SetAttribute("Coins", session:Get().Coins)
		session:Observe():Subscribe(function(profile)
			player:SetAttribute("Coins", profile.Coins)
		end)
	end
end)

Players.PlayerRemoving:Connect(function(player)
	Data.Profiles:Unload(player)
end)

game:BindToClose(Ledger.CloseAll)
