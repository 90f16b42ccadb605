--!strict
-- The types of `require("@ledger")`, for editors. This file never runs.

export type Reason =
	"Refused"
	| "Busy"
	| "Spent"
	| "Held"
	| "Unresolved"
	| "Closed"
	| "Backlog"
	| "Full"
	| "Invalid"
	| "Behind"

-- A user id on a player store, and a string on a string store.
export type KeyLike = number | string
export type KeysMode = "Player" | "String"
export type Fields = { [any]: any }
export type Op = { Id: string, Kind: string, [string]: any }
export type Reducer<S> = (state: S, op: Op) -> S?
export type Migration = ((state: any) -> any) | { Apply: (state: any) -> any, Compatible: boolean? }

export type Config<S> = {
	read Name: string,
	read Default: S,
	read Reducer: Reducer<S>,
	read Keys: KeysMode?,
	-- The numeric field that `Transfer` moves.
	read Balance: string?,
	read Migrations: { Migration }?,
	-- The player is kicked unless this returns true.
	read OnLoadFailed: ((player: Player, reason: Reason) -> boolean?)?,
}

-- `New` is typed by these alone, since the checker cannot infer `S` from a table that leaves optional fields out. To have
-- the others checked, annotate the options as a `Config`.
type Essentials<S> = { read Name: string, read Default: S, read Reducer: (state: S, op: Op) -> unknown }

export type Future<T...> = {
	-- Gives nothing after a timeout, which does not cancel the call.
	Wait: (self: any, timeout: number?) -> T...,
	-- Whether the call has an answer, whatever that is.
	Happened: (self: any, wait: boolean?) -> boolean,
}
export type Written = Future<(boolean, Reason?)>

export type Connection = { Connected: boolean, Disconnect: (self: any) -> () }

-- Luau cannot yet type a method that gives its own type with another parameter, so `Use` and `Map` give `any`.
export type Observer<T> = {
	Subscribe: (self: any, listener: (value: T) -> ()) -> Connection,
	Use: (self: any, step: (value: T, emit: (any) -> ()) -> ()) -> any,
	Map: (self: any, convert: (value: T) -> any) -> any,
	Filter: (self: any, passes: (value: T) -> boolean) -> Observer<T>,
	Changed: (self: any, equal: ((last: T, new: T) -> boolean)?) -> Observer<T>,
	Destroy: (self: any) -> (),
}

export type Session<S> = {
	-- The number of stored ops.
	LogSize: number,
	-- The size of the stored and the queued ops.
	LogBytes: number,
	Get: (self: any) -> S,
	DidApply: (self: any, name: string) -> boolean,
	Observe: (self: any) -> Observer<S>,
	-- Answers from the live state, and saves later.
	Apply: (self: any, kind: string, fields: Fields?) -> (boolean, Reason?),
	-- Answers from the stored record.
	Commit: (self: any, kind: string, fields: Fields?) -> Written,
	CommitOp: (self: any, op: Op) -> Written,
	Flush: (self: any) -> Written,
	Compact: (self: any) -> Written,
	Release: (self: any) -> Written,
}

export type Record<S> = {
	Ops: { Op },
	Seen: { string },
	Snapshot: S?,
	Envelope: number?,
	Version: number?,
	Floor: number?,
	Bytes: number?,
	Erased: number?,
}
export type HistoryEntry = { Version: string, At: number, Deleted: boolean }
export type HoldOptions = { Hold: number?, To: KeyLike? }
-- `UserId` names the key on a player store, and `Key` on a string store.
export type TxLeg = { Store: any?, UserId: number?, Key: string?, Kind: string, Fields: Fields? }

export type Store<S> = {
	Load: (self: any, player: Player) -> (),
	Unload: (self: any, player: Player) -> (),
	IsLoaded: (self: any, player: Player) -> boolean,
	Get: (self: any, player: Player) -> Session<S>?,
	Expect: (self: any, player: Player) -> Session<S>,
	WaitForLoaded: (self: any, player: Player) -> Session<S>?,
	Read: (self: any, player: Player) -> S?,

	Peek: (self: any, key: KeyLike) -> Future<(S?, Reason?)>,
	PeekVersion: (self: any, key: KeyLike, version: string) -> Future<(S?, Reason?)>,
	Inspect: (self: any, key: KeyLike) -> Future<(Record<S>?, Reason?)>,
	History: (self: any, key: KeyLike, limit: number?) -> Future<({ HistoryEntry }?, Reason?)>,
	DidApply: (self: any, key: KeyLike, name: string) -> Future<(boolean?, Reason?)>,
	Total: (self: any, name: string, field: string) -> Future<(number?, Reason?)>,

	Edit: (self: any, key: KeyLike, kind: string, fields: Fields?) -> Written,
	Transfer: (self: any, from: KeyLike, to: KeyLike, amount: number, id: string?) -> Written,
	Tx: (self: any, id: string, legs: { TxLeg }) -> Written,
	Reserve: (self: any, key: KeyLike, field: string, amount: number, id: string, options: HoldOptions?) -> Written,
	Confirm: (self: any, key: KeyLike, id: string) -> Written,
	Release: (self: any, key: KeyLike, id: string) -> Written,
	Grant: (self: any, key: KeyLike, id: string) -> Written,
	Bump: (self: any, name: string, field: string, amount: number) -> Written,

	Resettle: (self: any, key: KeyLike) -> Written,
	RecoverTransfers: (self: any, key: KeyLike) -> Written,
	ClearDelivered: (self: any, key: KeyLike) -> Written,
	Reset: (self: any, key: KeyLike) -> Written,
	Erase: (self: any, key: KeyLike) -> Written,
	Destroy: (self: any) -> (),
}

export type MockOptions = { Players: number?, CCU: number?, Throttled: boolean? }
export type MockService = {
	GetDataStore: (self: any, name: string, scope: string?) -> DataStore,
	GetRequestBudgetForRequestType: (self: any, requestType: EnumItem) -> number,
	Clear: (self: any) -> (),
}

export type Ledger = {
	Reason: {
		Refused: "Refused",
		Busy: "Busy",
		Spent: "Spent",
		Held: "Held",
		Unresolved: "Unresolved",
		Closed: "Closed",
		Backlog: "Backlog",
		Full: "Full",
		Invalid: "Invalid",
		Behind: "Behind",
	},
	New: <S>(options: Essentials<S>) -> Store<S>,
	UseMock: (options: MockOptions?) -> MockService,
	UseReal: () -> (),
	UseClock: (read: (() -> number)?, sleep: ((seconds: number) -> ())?) -> (),
	Sweep: () -> (),
	CloseAll: () -> (),
}

return (nil :: any) :: Ledger
