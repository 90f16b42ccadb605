--!strict
local MarketplaceService = game:GetService("MarketplaceService")

local Profiles = require(script.Parent:WaitForChild("Data")).Profiles

-- Roblox sends a receipt again until it hears that it was granted, so each one is named after its purchase.
MarketplaceService.ProcessReceipt = function(receipt)
	local name = `purchase/{receipt.PurchaseId}`
	Profiles:Edit(receipt.PlayerId, "Receipt", { ProductId = receipt.ProductId, Once = name }):Wait()
	local isGranted = Profiles:DidApply(receipt.PlayerId, name):Wait()
	return if isGranted then Enum.ProductPurchaseDecision.PurchaseGranted else Enum.ProductPurchaseDecision.NotProcessedYet
end
