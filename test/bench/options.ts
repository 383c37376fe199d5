import { Command, InvalidArgumentError } from 'commander';
import type { Target } from './target.ts';
import type { Workload } from './workload.ts';

interface Options {
  readonly workloads: readonly Workload[];
  readonly kafka?: Target;
  readonly seconds: number;
  readonly runs: number;
}

export function parseOptions(all: readonly Workload[]): Options {
  const { only = all, ...options } = new Command('npm run bench --')
    .description('Times Millrace beside a plain copy between socket and file, or beside a running Kafka.')
    .option('--kafka <host:port[:pid]>', 'the yardstick; the pid adds its CPU time and memory', parseTarget)
    .option('--only <prefix,...>', 'the workloads to run', (text: string) => select(all, text))
    .option('--seconds <n>', 'the length of a round', parsePositive, 1.5)
    .option('--runs <n>', 'the rounds of which the median is taken', (text) => Math.ceil(parsePositive(text)), 3)
    .addHelpText('after', `\nWorkloads:\n${all.map(({ name }) => `  ${name}`).join('\n')}`)
    .parse()
    .opts<Omit<Options, 'workloads'> & { only?: Workload[] }>();
  return { workloads: only, ...options };
}

function parseTarget(text: string): Target {
  const [, host, port, pid] = /^([^:]+):(\d+)(?::(\d+))?$/.exec(text) ?? [];
  if (!host) throw new InvalidArgumentError('Expected HOST:PORT or HOST:PORT:PID.');
  return { addresses: [{ host, port: Number(port) }], pids: pid ? [Number(pid)] : [] };
}

function select(all: readonly Workload[], text: string): Workload[] {
  const prefixes = text.split(',');
  const unknown = prefixes.find((prefix) => !all.some(({ name }) => name.startsWith(prefix)));
  if (unknown) throw new InvalidArgumentError(`No workload starts with '${unknown}'; --help lists them.`);
  return all.filter(({ name }) => prefixes.some((prefix) => name.startsWith(prefix)));
}

function parsePositive(text: string): number {
  const value = Number(text);
  if (!Number.isFinite(value) || value <= 0) throw new InvalidArgumentError('Expected a number above 0.');
  return value;
}
