import { type Clock, realClock } from "../clock.ts";
import { LedgerError } from "../error.ts";
import { HISTORY_ROWS_MAX } from "../generated/limits.ts";
import type { Datastore, Place } from "./datastore.ts";

interface Revision {
  readonly id: string;
  readonly at: number;
  /** Absent for a removal. */
  readonly text: string | undefined;
}

/** A datastore in memory, on which a store behaves as a game server does. It keeps each key's last 100 versions. */
export function memoryDatastore(clock: Pick<Clock, "now"> = realClock): Required<Omit<Datastore, "budget">> {
  /** Newest first, by datastore and key. */
  const histories = new Map<string, Map<string, Revision[]>>();
  const historyOf = ({ datastore, key }: Place) => histories.get(datastore)?.get(key) ?? [];
  let writes = 0;

  function current(place: Place) {
    const [latest] = historyOf(place);
    if (latest?.text === undefined) return undefined;
    return { text: latest.text, stamp: { tag: latest.id, writtenAt: latest.at } };
  }

  function add(place: Place, text: string | undefined) {
    const revision = { id: String(++writes), at: clock.now(), text };
    const keys = histories.get(place.datastore) ?? new Map<string, Revision[]>();
    histories.set(place.datastore, keys.set(place.key, [revision, ...historyOf(place).slice(0, HISTORY_ROWS_MAX - 1)]));
    return { tag: revision.id, writtenAt: revision.at };
  }

  return {
    live: false,
    read: current,
    write: (place, text, expected) => (current(place)?.stamp.tag === expected ? add(place, text) : "conflict"),
    remove(place) {
      if (current(place)) add(place, undefined);
    },
    readVersion(place, version) {
      const revision = historyOf(place).find(({ id }) => id === version);
      if (revision) return revision.text;
      throw new LedgerError("Rejected", `key ${JSON.stringify(place.key)} has no version ${JSON.stringify(version)}`);
    },
    listVersions: (place, limit) =>
      historyOf(place)
        .slice(0, limit)
        .map(({ id, at, text }) => ({ id, at, deleted: text === undefined })),
    listKeys(datastore, cursor, limit) {
      // Keys are never forgotten, so a position among them stays good.
      const all = [...(histories.get(datastore)?.keys() ?? [])];
      const end = Number(cursor ?? 0) + limit;
      const keys = all.slice(end - limit, end).filter((key) => current({ datastore, key }));
      return { keys, next: end < all.length ? String(end) : undefined };
    },
  };
}
