export { default as sampleGame } from "./sample.luau";

const PLACES = ["Old mill", "Salt caves", "North pier", "Glass marsh", "Signal tower"];

/** A record with one of everything, whose deadlines are still ahead. */
export function sampleRecord(): string {
  const now = Math.floor(Date.now() / 1000);
  const Journal = Array.from({ length: 2400 }, (_, index) => ({
    Place: PLACES[index % PLACES.length],
    Found: index % 7,
  }));
  const receipt = { Kind: "Earn", Amount: 500, Once: "receipt/8841" };
  const ops = [
    { Kind: "Buy", Item: "Oil" },
    { Kind: "Explore", Place: "Sunken library", Found: 3 },
    { ...receipt, OnceAt: now - 900 },
    { ...receipt, OnceAt: now - 870 },
    { Id: "res:gift-17", Kind: "__TransferReserve", Tid: "gift-17", To: "2087", Amount: 250, At: now - 600 },
    { Id: "bk:auction-4", Kind: "__Book", Rid: "auction-4", Field: "Gems", Amount: 5, At: now - 120, To: "3120" },
    {
      Id: "tx:trade-9:1",
      Kind: "Earn",
      Amount: 80,
      Tx: "trade-9",
      TxSticky: "trade-9",
      TxHome: "Explorers_Tx",
      TxAt: now - 5,
    },
    { Kind: "Buy", Item: "Lantern" },
  ];
  return JSON.stringify({
    Envelope: 1,
    Version: 0,
    Floor: 0,
    Snapshot: { Gold: 340, Gems: 12, Bag: { Oil: 2, Rope: 1 }, Journal },
    Seen: [],
    Ops: ops.map((op, index) => Object.assign({ Id: `7c1e52b09ad34f68:${index + 1}` }, op)),
  });
}
