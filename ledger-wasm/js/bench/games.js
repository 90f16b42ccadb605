// The workloads' games in JavaScript. The benchmark checks that each folds to the same state as its Luau.
const isCount = (value) => Number.isInteger(value) && value > 0;
const isPosition = (value) => Array.isArray(value) && value.length === 3 && value.every((n) => typeof n === "number");
const own = (table, key) => (typeof key === "string" && Object.hasOwn(table, key) ? table[key] : undefined);

function without(table, key) {
  const { [key]: _, ...rest } = table;
  return rest;
}

function clicker(state, op) {
  if (op.Kind === "Click" && typeof op.Times === "number" && op.Times >= 1 && op.Times <= 50) {
    return { ...state, Clicks: state.Clicks + op.Times, Cookies: state.Cookies + op.Times * state.Power };
  }
  const cost = state.Power * state.Power * 10;
  if (op.Kind === "Upgrade" && state.Cookies >= cost) {
    return { ...state, Cookies: state.Cookies - cost, Power: state.Power + 1 };
  }
}

const PRICES = { Potion: 25, Ether: 40, Antidote: 15, Torch: 5, Rope: 12, Bomb: 60, Bread: 3, Scroll: 90 };

const adventure = {
  Defeat(state, op) {
    if (!isCount(op.Gold) || !isCount(op.Xp)) return;
    const Stats = { ...state.Stats, Kills: state.Stats.Kills + 1, GoldEarned: state.Stats.GoldEarned + op.Gold };
    const next = { ...state, Stats, Gold: state.Gold + op.Gold, Xp: state.Xp + op.Xp };
    while (next.Xp >= next.Level * 100) next.Xp -= next.Level++ * 100;
    return next;
  },
  Earn: (state, op) => (isCount(op.Amount) ? { ...state, Gold: state.Gold + op.Amount } : undefined),
  Spend(state, op) {
    if (isCount(op.Amount) && op.Amount <= state.Gold) return { ...state, Gold: state.Gold - op.Amount };
  },
  Buy(state, op) {
    const price = own(PRICES, op.Item);
    if (!price || !isCount(op.Count) || price * op.Count > state.Gold) return;
    const owned = (own(state.Pouch, op.Item) ?? 0) + op.Count;
    if (owned > 999) return;
    return { ...state, Gold: state.Gold - price * op.Count, Pouch: { ...state.Pouch, [op.Item]: owned } };
  },
  Use(state, op) {
    const owned = own(state.Pouch, op.Item);
    if (owned !== undefined)
      return { ...state, Pouch: owned > 1 ? { ...state.Pouch, [op.Item]: owned - 1 } : without(state.Pouch, op.Item) };
  },
  Advance(state, op) {
    const quest = own(state.Quests, op.Quest);
    if (!quest || quest.Done) return;
    const advanced = { ...quest, Step: quest.Step + 1, Done: quest.Step + 1 >= quest.Steps };
    return { ...state, Quests: { ...state.Quests, [op.Quest]: advanced } };
  },
  Configure(state, op) {
    if (op.Value === undefined || typeof op.Value !== typeof own(state.Settings, op.Setting)) return;
    return { ...state, Settings: { ...state.Settings, [op.Setting]: op.Value } };
  },
};

const findItem = (state, op) => own(own(state.Bags, op.Bag)?.Items ?? {}, op.Uid);

function hasRoom(state, name, uid) {
  const bag = own(state.Bags, name);
  return bag && typeof uid === "string" && bag.Used < 80 && !own(bag.Items, uid);
}

function withItem(state, name, uid, item) {
  const bag = state.Bags[name];
  const Used = bag.Used + (item ? 1 : 0) - (own(bag.Items, uid) ? 1 : 0);
  const Items = item ? { ...bag.Items, [uid]: item } : without(bag.Items, uid);
  return { ...state, Bags: { ...state.Bags, [name]: { ...bag, Used, Items } } };
}

const stash = {
  Loot(state, op) {
    if (!hasRoom(state, op.Bag, op.Uid) || typeof op.Base !== "string" || !isCount(op.Rarity)) return;
    if (!isCount(op.Rolls?.Power) || !isCount(op.Rolls.Speed)) return;
    const Rolls = { Power: op.Rolls.Power, Speed: op.Rolls.Speed };
    const item = { Base: op.Base, Rarity: op.Rarity, Level: 1, Locked: false, Rolls, Sockets: [] };
    return withItem(state, op.Bag, op.Uid, item);
  },
  Sell(state, op) {
    const item = findItem(state, op);
    if (!item || item.Locked) return;
    return { ...withItem(state, op.Bag, op.Uid), Coins: state.Coins + item.Rarity * 20 + item.Level * 5 };
  },
  Move(state, op) {
    const item = findItem(state, op);
    if (item && hasRoom(state, op.Into, op.Uid))
      return withItem(withItem(state, op.Bag, op.Uid), op.Into, op.Uid, item);
  },
  Upgrade(state, op) {
    const item = findItem(state, op);
    if (!item || item.Level >= 20 || state.Coins < item.Level * 30) return;
    const better = { ...item, Level: item.Level + 1, Rolls: { ...item.Rolls, Power: item.Rolls.Power + item.Rarity } };
    return { ...withItem(state, op.Bag, op.Uid, better), Coins: state.Coins - item.Level * 30 };
  },
  Socket(state, op) {
    const [item, gems] = [findItem(state, op), own(state.Materials, op.Gem) ?? 0];
    if (!item || item.Sockets.length >= 3 || gems < 1) return;
    const set = withItem(state, op.Bag, op.Uid, { ...item, Sockets: [...item.Sockets, op.Gem] });
    return { ...set, Materials: { ...state.Materials, [op.Gem]: gems - 1 } };
  },
  Lock(state, op) {
    const item = findItem(state, op);
    if (item && typeof op.Locked === "boolean") return withItem(state, op.Bag, op.Uid, { ...item, Locked: op.Locked });
  },
  Gather(state, op) {
    if (typeof op.Material !== "string" || !isCount(op.Count)) return;
    const count = (own(state.Materials, op.Material) ?? 0) + op.Count;
    return { ...state, Materials: { ...state.Materials, [op.Material]: count } };
  },
};

function homestead(state, op) {
  if (op.Kind === "Collect") {
    return typeof op.Amount === "number" && op.Amount > 0 ? { ...state, Cash: state.Cash + op.Amount } : undefined;
  }
  const plot = own(state.Plots, op.Plot);
  if (!plot) return;
  const Pieces = [...plot.Pieces];
  const piece = typeof op.Index === "number" ? Pieces[op.Index - 1] : undefined;
  const placed = isPosition(op.Position) && typeof op.Turn === "number";
  let { Cash } = state;
  if (op.Kind === "Place" && placed && typeof op.Model === "string" && Pieces.length < 600 && Cash >= 15) {
    Pieces.push({ Model: op.Model, Position: [...op.Position], Turn: op.Turn, Colour: "ffffff" });
    Cash -= 15;
  } else if (op.Kind === "Shift" && piece && placed) {
    Pieces[op.Index - 1] = { ...piece, Position: [...op.Position], Turn: op.Turn };
  } else if (op.Kind === "Paint" && piece && typeof op.Colour === "string" && op.Colour.length === 6) {
    Pieces[op.Index - 1] = { ...piece, Colour: op.Colour };
  } else if (op.Kind === "Demolish" && piece) {
    Pieces.splice(op.Index - 1, 1);
    Cash += 7;
  } else return;
  return { ...state, Cash, Plots: { ...state.Plots, [op.Plot]: { ...plot, Pieces, Edits: plot.Edits + 1 } } };
}

const PERK_COST = { Banner: 400, Forge: 900, Stable: 650, Library: 1200 };

const guildbank = {
  RaidReward(state, op) {
    const member = own(state.Members, op.Member);
    if (!member || !isCount(op.Amount)) return;
    const rewarded = { ...member, Raids: member.Raids + 1, Contributed: member.Contributed + op.Amount };
    return { ...state, Treasury: state.Treasury + op.Amount, Members: { ...state.Members, [op.Member]: rewarded } };
  },
  BuyPerk(state, op) {
    const [cost, member] = [own(PERK_COST, op.Perk), own(state.Members, op.Member)];
    if (!cost || !member || member.Rank < 2 || state.Treasury < cost) return;
    const History = [...state.History, { Member: op.Member, Perk: op.Perk }];
    if (History.length > 20) History.shift();
    const Perks = { ...state.Perks, [op.Perk]: (own(state.Perks, op.Perk) ?? 0) + 1 };
    return { ...state, Treasury: state.Treasury - cost, Perks, History };
  },
};

const boxoffice = {
  AddSeats(state, op) {
    if (isCount(op.Count)) return { ...state, Seats: state.Seats + op.Count, Capacity: state.Capacity + op.Count };
  },
  Rename(state, op) {
    if (typeof op.Event === "string" && op.Event.length > 0 && op.Event.length <= 60)
      return { ...state, Event: op.Event };
  },
};

function replaced(list, position, change) {
  const copy = [...list];
  copy[position - 1] = change(copy[position - 1]);
  return copy;
}

const growLeaf = (branch) =>
  branch.Next ? { ...branch, Next: growLeaf(branch.Next) } : { ...branch, Count: branch.Count + 1 };

function deepCopy(value) {
  if (typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map(deepCopy);
  const copy = {};
  for (const key in value) copy[key] = deepCopy(value[key]);
  return copy;
}

const shapes = {
  Score(state, op) {
    return { ...state, Scores: { ...state.Scores, [op.Player]: (own(state.Scores, op.Player) ?? 0) + op.Points } };
  },
  Grow: (state, op) => ({ ...state, Trees: replaced(state.Trees, op.Tree, growLeaf) }),
  Write: (state, op) => ({ ...state, Pages: replaced(state.Pages, op.Page, (page) => page + op.Text) }),
  Dig(state, op) {
    const dig = (chunk) => chunk.slice().fill(0, op.Cell, op.Cell + 1);
    return { ...state, Chunks: replaced(state.Chunks, op.Chunk, dig) };
  },
  Claim(state, op) {
    const earned = own(state._Received, `o:${op.After}`) !== undefined && Object.keys(state._Held ?? {}).length === 0;
    if (earned) return { ...state, Gold: state.Gold + 1 };
  },
  Stock(state, op) {
    const copy = deepCopy(state);
    copy.Shelves[op.Shelf - 1].Count += 1;
    return copy;
  },
  Earn: (state, op) => ({ Gold: state.Gold + op.Amount }),
};

const byKind = (handlers) => (state, op) => own(handlers, op.Kind)?.(state, op);

/** The options that differ from those of the Luau game with the same name. */
export const games = {
  Clicker: { reducer: clicker },
  Adventure: { reducer: byKind(adventure), balance: "Gold" },
  Stash: { reducer: byKind(stash), balance: "Coins" },
  Homestead: { reducer: homestead, balance: "Cash" },
  GuildBank: { reducer: byKind(guildbank), balance: "Treasury", keys: "String" },
  Shapes: { reducer: byKind(shapes), balance: "Gold" },
  BoxOffice: { reducer: byKind(boxoffice), keys: "String" },
};
