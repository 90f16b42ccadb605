// Compiled against the packed tarball, as a user's project would be.
import { defineGame, fold, Ledger, luauGame, memoryDatastore, type Reason } from "ledger-engine";

type Earn = { Kind: "Earn"; Amount: number };

const game = defineGame({
  name: "Heroes",
  default: { Gold: 100 },
  reducer: (state, op: Earn) => ({ ...state, Gold: state.Gold + op.Amount }),
});
const store = await new Ledger(memoryDatastore()).open(game);
const peeked = await store.peek(1);
export const answer: number | Reason = peeked.ok ? peeked.value.Gold : peeked.reason;
// @ts-expect-error: there is a value only once `ok` is checked
export const unchecked: number = peeked.value.Gold;
export const coins: number = (await fold(await luauGame<{ Coins: number }>(""), "")).state.Coins;
await store.tx("t", [{ store, key: 1, kind: "Earn", fields: { Amount: 1 } }]);
