local MarketplaceService = game:GetService("MarketplaceService")

local Ledger = require("@ledger")
local Server = require("@ledger/server")

Ledger.UseMock()
Server.Start()
local Data = require(game:GetService("ServerScriptService").Server.Data)

local function check(promise, found, expected)
	assert(found == expected, `{promise}: expected {expected}, found {found}`)
	print(`ok  {promise}`)
end

local player = Server.Join(1001)
local session = Data.Profiles:WaitForLoaded(player)
check("a new player can afford a lantern", session:Apply("Buy", { Item = "Lantern" }), true)
check("but not a second", select(2, session:Apply("Buy", { Item = "Lantern" })), Ledger.Reason.Refused)

Server.Leave(player)
task.wait(5)
check("leaving saves the purchase", Data.Profiles:Peek(1001):Wait().Bag.Lantern, 1)

local receipt = { PlayerId = 1001, ProductId = 1845001, PurchaseId = "a41f" }
MarketplaceService.ProcessReceipt(receipt)
local decision = MarketplaceService.ProcessReceipt(receipt)
check("a repeated receipt is granted", decision, Enum.ProductPurchaseDecision.PurchaseGranted)
check("and pays once", Data.Profiles:Peek(1001):Wait().Coins, 580)

check("a donation goes through", Data.Donate("gift-1", 1001, "moths", 500), true)
check("one the player cannot afford does not", Data.Donate("gift-2", 1001, "moths", 500), false)
check("the guild holds only the first", Data.Guilds:Peek("moths"):Wait().Treasury, 500)

Server.Close()
