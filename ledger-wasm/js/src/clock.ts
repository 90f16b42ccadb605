/** A source of time. */
export interface Clock {
  /** Whole seconds since 1970. */
  now(): number;
  sleep(seconds: number): Promise<void>;
}

/** Its timers do not keep Node running, since a server's sweep never stops setting them. */
export const realClock: Clock = {
  now: () => Math.floor(Date.now() / 1000),
  sleep: (seconds) => new Promise((resolve) => void setTimeout(resolve, seconds * 1000).unref?.()),
};

/** Keeps Node running until the function that it gives is called. */
export function keepAlive(): () => void {
  const timer = setInterval(() => {}, 2 ** 30);
  return () => clearInterval(timer);
}
