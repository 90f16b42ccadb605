import type { Budget, Entry, Intent, KeyPage, Place, Stamp, Version } from "../generated/messages.ts";

export type { Budget, Entry, Intent, KeyPage, Place, Stamp, Version };

type Eventually<T> = T | Promise<T>;

/**
 * Where records are kept. Each method makes one attempt, and the module does the retrying.
 *
 * A throw means that another try may work, and that a write may have landed. If nothing was written and no try can
 * work, throw `new LedgerError("Rejected", message)`.
 */
export interface Datastore {
  /** Whether game servers that we cannot see use this data. It is taken to be so unless this is `false`. */
  readonly live?: boolean;
  /** The key's value, or nothing if it is missing or removed. */
  read(place: Place, intent: Intent): Eventually<Entry | undefined>;
  /** Stores `text` only if the key's stamp still has the tag `expected`, or with none if the key is still missing. */
  write(place: Place, text: string, expected: string | undefined): Eventually<Stamp | "conflict">;
  /** Removes the key. Removing a missing key succeeds. */
  remove(place: Place): Eventually<void>;
  /** The text of one version, or nothing if that version is a removal. */
  readVersion?(place: Place, version: string): Eventually<string | undefined>;
  /** The key's last `limit` versions, newest first. */
  listVersions?(place: Place, limit: number): Eventually<Version[]>;
  /** At most `limit` keys of `datastore`, from `cursor` on. */
  listKeys?(datastore: string, cursor: string | undefined, limit: number): Eventually<KeyPage>;
  /** The requests that may be sent right now. Without this there is no limit. */
  budget?(): Eventually<Budget>;
}
