import { existsSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { sum } from './statistics.ts';
import type { Figures } from './workload.ts';

const HAS_PROC = existsSync('/proc/self/stat');
/** USER_HZ, which Linux fixes for user space. */
const TICKS_PER_SECOND = 100;
const SAMPLE_MS = 100;
const MAX_QUIET_WAIT_MS = 10_000;

/** What processes use from now until `stop`. It is undefined without pids or without /proc. */
export class UsageMeter {
  readonly #pids: readonly number[];
  readonly #startCpuSeconds: number | undefined;
  readonly #startMs = performance.now();
  readonly #sampler = setInterval(() => this.#sample(), SAMPLE_MS).unref();
  #peakMegabytes: number | undefined;

  constructor(pids: readonly number[]) {
    this.#pids = pids;
    this.#startCpuSeconds = cpuSecondsOf(pids);
  }

  stop(): { seconds: number; cpuSeconds: number | undefined; peakMegabytes: number | undefined } {
    clearInterval(this.#sampler);
    this.#sample();
    const endCpuSeconds = cpuSecondsOf(this.#pids);
    return {
      seconds: (performance.now() - this.#startMs) / 1000,
      cpuSeconds: endCpuSeconds === undefined ? undefined : endCpuSeconds - this.#startCpuSeconds!,
      peakMegabytes: this.#peakMegabytes,
    };
  }

  /** Stops, and rates the records that were moved meanwhile. */
  throughput(recordCount: number): Figures {
    const { seconds, cpuSeconds, peakMegabytes } = this.stop();
    return {
      'records/s': recordCount / seconds,
      'records/CPU-s': cpuSeconds ? recordCount / cpuSeconds : undefined,
      'peak memory, MB': peakMegabytes,
    };
  }

  #sample(): void {
    const megabytes = residentMegabytesOf(this.#pids);
    if (megabytes !== undefined) this.#peakMegabytes = Math.max(this.#peakMegabytes ?? 0, megabytes);
  }
}

/** Waits for background work, such as deleting the last round's topic, which would be charged to the next round. */
export async function untilQuiet(pids: readonly number[]): Promise<void> {
  for (let waitedMs = 0; waitedMs < MAX_QUIET_WAIT_MS; waitedMs += SAMPLE_MS) {
    const meter = new UsageMeter(pids);
    await sleep(SAMPLE_MS);
    if ((meter.stop().cpuSeconds ?? 0) * TICKS_PER_SECOND < 1.5) return;
  }
}

function cpuSecondsOf(pids: readonly number[]): number | undefined {
  return sumFromProc(pids, 'stat', (text) => {
    const [userTicks, systemTicks] = text.split(') ').at(-1)!.split(' ').slice(11);
    return (Number(userTicks) + Number(systemTicks)) / TICKS_PER_SECOND;
  });
}

function residentMegabytesOf(pids: readonly number[]): number | undefined {
  return sumFromProc(pids, 'status', (text) => (Number(/VmRSS:\s+(\d+)/.exec(text)?.[1]) * 1024) / 1e6);
}

function sumFromProc(pids: readonly number[], file: string, parse: (text: string) => number): number | undefined {
  if (!HAS_PROC || pids.length === 0) return undefined;
  return sum(pids.map((pid) => parse(readFileSync(`/proc/${pid}/${file}`, 'utf8'))));
}
