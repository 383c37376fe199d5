import { percentile } from './statistics.ts';
import type { Target } from './target.ts';
import { untilQuiet } from './usage.ts';
import type { Figures, Workload } from './workload.ts';

interface Setup {
  readonly millrace: Target;
  readonly kafka: Target | undefined;
  readonly seconds: number;
  readonly runs: number;
}

export interface Comparison {
  readonly millrace: Figures;
  readonly yardstick: Figures;
}

/** The medians of each side's rounds. The sides take turns at going first, after a round each that is not counted. */
export async function compare(workload: Workload, { millrace, kafka, seconds, runs }: Setup): Promise<Comparison> {
  const runYardstick = kafka ? () => workload.run(kafka, seconds) : () => workload.runPlainCopy?.(seconds);
  const ours = { run: () => workload.run(millrace, seconds), rounds: [] as Figures[] };
  const theirs = { run: runYardstick, rounds: [] as Figures[] };
  const sides = workload.isMillraceOnly ? [ours] : [ours, theirs];
  const [warmUps, counted] = workload.isLong ? [0, 1] : [1, runs];

  for (let round = -warmUps; round < counted; round++) {
    for (const side of round % 2 === 0 ? sides : sides.toReversed()) {
      await untilQuiet([...millrace.pids, ...(kafka?.pids ?? [])]);
      const figures = await side.run();
      if (figures && round >= 0) side.rounds.push(figures);
    }
  }
  return { millrace: medians(ours.rounds), yardstick: medians(theirs.rounds) };
}

export function medians(rounds: readonly Figures[]): Figures {
  const valuesOf = (label: string): number[] => rounds.flatMap((figures) => figures[label] ?? []);
  return Object.fromEntries(Object.keys(rounds[0] ?? {}).map((label) => [label, percentile(valuesOf(label), 50)]));
}
