--!strict
-- The types of `require("@ledger/server")`, for editors. This file never runs.

export type Server = {
	-- Starts the project's server Scripts.
	Start: () -> (),
	-- Gives a new player, and fires `PlayerAdded`.
	Join: (userId: number, name: string?) -> Player,
	-- Fires `PlayerRemoving`.
	Leave: (player: Player) -> (),
	-- Runs the `BindToClose` functions, and waits up to 30 seconds for them.
	Close: () -> (),
}

return (nil :: any) :: Server
