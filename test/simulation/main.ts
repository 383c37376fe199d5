import { parseArgs } from 'node:util';
import { simulate } from './simulation.ts';

const { values } = parseArgs({
  options: {
    first: { type: 'string', default: '1' },
    seeds: { type: 'string', default: '100' },
    trace: { type: 'boolean', default: false },
    counts: { type: 'boolean', default: false },
  },
});
const [firstSeed, seedCount] = [Number(values.first), Number(values.seeds)];
if (!Number.isInteger(firstSeed) || !Number.isInteger(seedCount) || seedCount < 1) {
  console.error('Usage: npm run simulate -- [--first SEED] [--seeds COUNT] [--trace] [--counts]');
  process.exit(2);
}
// Every broken connection makes an error, and their stacks are dear. A traced run has them.
if (!values.trace) Error.stackTraceLimit = 0;

const startMs = performance.now();
const totals = { failures: 0, steps: 0, faults: 0 };
const counts: Record<string, number> = {};
for (let seed = firstSeed; seed < firstSeed + seedCount; seed++) {
  const outcome = await simulate(seed, values.trace ? console.log : undefined);
  totals.steps += outcome.stepCount;
  totals.faults += outcome.faultCount;
  for (const [what, count] of Object.entries(outcome.counts)) counts[what] = (counts[what] ?? 0) + count;
  if (outcome.failure === undefined) continue;
  totals.failures++;
  console.log(`Seed ${seed} failed at step ${outcome.stepCount}: ${outcome.failure}`);
}

if (values.counts) console.table(Object.fromEntries(Object.entries(counts).sort(([a], [b]) => a.localeCompare(b))));
const seconds = ((performance.now() - startMs) / 1000).toFixed(1);
console.log(
  `${seedCount - totals.failures} of ${seedCount} seeds from ${firstSeed} passed: ` +
    `${totals.steps} steps and ${totals.faults} faults in ${seconds} s.`,
);
if (totals.failures > 0 && !values.trace) console.log('To see one: npm run simulate -- --first SEED --seeds 1 --trace');
process.exitCode = totals.failures > 0 ? 1 : 0;
