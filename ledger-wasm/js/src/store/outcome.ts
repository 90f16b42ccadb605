import type { Denial, OutcomeReturnedHostState, Reason } from "../generated/messages.ts";
import { words } from "../module.ts";

export type { Reason };

/** What every outcome says, whether or not the call succeeded. */
export interface OutcomeDetails {
  /** Whether the call's name or id had applied before. Such a call succeeds, except under a `Once` name. */
  readonly alreadyApplied: boolean;
  /** The id of a transfer, a bump or a reset, given or generated. The same call under this id is safe to repeat. */
  readonly id: string | undefined;
  /** What a person should know. */
  readonly warnings: string[];
}

/**
 * The answer to a call that was made properly: a value, or a `reason` to branch on with its `cause` for a person.
 *
 * After `Unresolved` the write may or may not have happened, so repeat it under the same name or id.
 */
export type Outcome<T = undefined> = OutcomeDetails &
  (
    | { readonly ok: true; readonly value: T; readonly reason?: undefined }
    | { readonly ok: false; readonly value?: undefined; readonly reason: Reason; readonly cause: string }
  );

type Answered<R> = Omit<OutcomeReturnedHostState, "result"> & {
  result: { tag: "Ok"; value: R } | { tag: "Err"; value: Denial };
};

export function outcomeOf<R, T>(
  { result, alreadyApplied, id, warnings }: Answered<R>,
  read: (value: R) => T,
): Outcome<T> {
  const details = { alreadyApplied, id, warnings: warnings.map(words.notice) };
  return result.tag === "Ok"
    ? { ok: true, value: read(result.value), ...details }
    : { ok: false, ...result.value, ...details };
}
