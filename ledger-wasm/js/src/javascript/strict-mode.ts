// Outside strict mode a write to a frozen state is ignored. In the game it throws, and so refuses the op.

/**
 * Whether `reducer` is known to be outside strict mode. It is run on `state` up to its first look at the op.
 *
 * The language has no way to ask this of an arrow function or a method. V8 shows it, by keeping strict functions out
 * of the frames of a stack trace. On other engines the answer is no.
 */
export function isSloppy(reducer: (state: unknown, op: unknown) => unknown, state: unknown): boolean {
  let found = false;
  function look(): never {
    const { prepareStackTrace } = Error;
    const trace: { stack?: NodeJS.CallSite[] } = {};
    try {
      Error.prepareStackTrace = (_, frames) => frames;
      Error.captureStackTrace(trace, look);
      found ||= trace.stack!.some((frame) => frame.getFunction() === reducer);
    } finally {
      Error.prepareStackTrace = prepareStackTrace;
    }
    throw new Error("this op only tests for strict mode");
  }
  try {
    const result = reducer(state, new Proxy({}, { get: look, has: look, ownKeys: look }));
    if (result instanceof Promise) result.catch(() => {});
  } catch {
    // That is how a look at the op ends.
  }
  return found;
}
