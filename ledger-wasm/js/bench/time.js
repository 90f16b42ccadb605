const WARM_UP_MS = 1000;
const SAMPLE_MS = 60;
const SAMPLES = 15;

async function callsWithin(milliseconds, work) {
  let calls = 0;
  for (const end = performance.now() + milliseconds; performance.now() < end; calls++) await work();
  return calls;
}

/** The median CPU milliseconds of a call, with the threads that collect garbage and compile counted in. */
export async function time(work) {
  await callsWithin(WARM_UP_MS, work);
  const samples = [];
  while (samples.length < SAMPLES) {
    const before = process.cpuUsage();
    const calls = await callsWithin(SAMPLE_MS, work);
    const { user, system } = process.cpuUsage(before);
    samples.push((user + system) / 1000 / calls);
  }
  return samples.toSorted((left, right) => left - right)[SAMPLES >> 1].toPrecision(3);
}
