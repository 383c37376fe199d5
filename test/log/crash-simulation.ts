import assert from 'node:assert/strict';
import type { LogSettings } from '@millrace/log';
import { Random, type Crash } from '@millrace/testing';
import { LogProcess, partitionId } from './log-process.ts';
import { PartitionModel } from './partition-model.ts';

/** How often the runs came across each thing that they are meant to cover. */
export interface Coverage {
  crashes: number;
  crashesInRecovery: number;
  answers: number;
  checkpoints: number;
  compactions: number;
  retentions: number;
  fullDisks: number;
}

const SMALL_SEGMENTS = { segmentBytes: 3000, indexIntervalBytes: 400, fileDeleteDelayMs: 100 };
const COMPACTION = { deleteRetentionMs: 200, minDirtyRatio: 0.1, minLagMs: 0, maxLagMs: Infinity };
const TOPICS: Record<string, Partial<LogSettings>> = {
  kept: { indexIntervalBytes: 400 },
  retained: { ...SMALL_SEGMENTS, retentionBytes: 6000, retentionMs: 2000 },
  compacted: { ...SMALL_SEGMENTS, compaction: COMPACTION },
};
const LIVES = 6;

/** Runs random appends and maintenance, and kills the process or the power before a random step of the disk. */
export async function simulateCrashes(seed: number, coverage: Coverage): Promise<void> {
  try {
    await new CrashSimulation(seed, coverage).run();
  } catch (cause) {
    throw new Error(`Seed ${seed} failed: ${(cause as Error).message}`, { cause });
  }
}

class CrashSimulation {
  readonly #random: Random;
  readonly #coverage: Coverage;
  readonly #models: PartitionModel[];
  readonly #unsyncedShare: number;
  #process: LogProcess;
  #successor: LogProcess | undefined;
  #wasPowerLost = false;
  #incarnation = 0;

  constructor(seed: number, coverage: Coverage) {
    const random = (this.#random = new Random(seed));
    this.#coverage = coverage;
    this.#process = new LogProcess(random);
    this.#models = Object.entries(TOPICS).map(
      ([topic, settings]) => new PartitionModel(partitionId(topic), settings, random),
    );
    this.#unsyncedShare = random.pick([0, 0.1, 0.5, 0.95]);
  }

  async run(): Promise<void> {
    for (let life = 0; life < LIVES; life++) {
      this.#armCrash(this.#random.chance(0.3) ? this.#random.below(25) : this.#random.below(700));
      if (await this.#open()) await this.#work();
      else this.#coverage.crashesInRecovery++;
      this.#process = this.#successor!;
      this.#successor = undefined;
    }

    await this.#open();
    for (const model of this.#models) {
      model.sendDurable(this.#process.clock.now(), false);
      await this.#process.settle();
      assert(model.isIdle, 'the producer must get its answers once the faults stop');
      model.verify();
      this.#coverage.answers += model.answerCount;
    }
    await this.#process.run(this.#process.close());
    assert.equal(this.#process.disk.openFileCount, 0);
  }

  #armCrash(steps: number): void {
    const process = this.#process;
    process.disk.onStep = () => {
      if (steps-- !== 0) return;
      const crash = this.#random.pick<Crash>(['process', 'power', 'power']);
      for (const model of this.#models) model.detach();
      this.#wasPowerLost ||= crash === 'power';
      this.#successor = process.crash(crash);
      this.#coverage.crashes++;
    };
  }

  /** Returns whether the process lived through its recovery. */
  async #open(): Promise<boolean> {
    const process = this.#process;
    const options = {
      journalMaxBytes: this.#random.pick([0, 64 << 10, 64 << 10, 256 << 10]),
      cleanerBytes: this.#random.pick([400, 1 << 20]),
    };
    await process.run(
      process.open(
        this.#models.map(({ id }) => id),
        options,
      ),
    );
    const logs = this.#models.map(({ id, settings }) => process.logOf(id, settings));
    await process.settle();
    if (this.#successor) return false;
    this.#models.forEach((model, index) => model.attach(logs[index]!, this.#wasPowerLost));
    this.#wasPowerLost = false;
    return true;
  }

  async #work(): Promise<void> {
    const { directory, maintenance, disk } = this.#process;
    const starts = new Map(Array.from(directory.logs, (log) => [log, log.startOffset]));
    let wasFull = false;
    while (!this.#successor) {
      this.#act();
      if (this.#random.chance(0.7)) await this.#process.step();
      for (const model of this.#models) model.observe();
      wasFull ||= directory.isFull;
      if (this.#random.chance(0.002)) disk.capacityBytes = disk.usedBytes + this.#random.below(3000);
      else if (this.#random.chance(0.02)) disk.capacityBytes = Infinity;
    }
    this.#coverage.checkpoints += directory.counts.checkpoints - 1;
    this.#coverage.compactions += maintenance.compactionCount;
    this.#coverage.retentions += [...starts].filter(
      ([log, start]) => log.settings.retentionBytes < Infinity && log.startOffset > start,
    ).length;
    this.#coverage.fullDisks += Number(wasFull);
  }

  #act(): void {
    const random = this.#random;
    const { clock } = this.#process;
    const model = random.pick(this.#models);
    const choice = random.next();
    if (choice < 0.3) {
      if (random.chance(this.#unsyncedShare)) model.sendUnsynced(clock.now());
      else model.sendDurable(clock.now());
    } else if (choice < 0.36) clock.runNext();
    else if (choice < 0.365 && model.id.topic !== 'retained') model.deleteSomeRecords();
    else if (choice > 0.998) this.#recreate(model);
    else if (choice > 0.995) model.verify();
  }

  /** The metadata changes first, as it does in the broker. */
  #recreate(old: PartitionModel): void {
    const model = new PartitionModel(partitionId(old.id.topic, ++this.#incarnation), old.settings, this.#random);
    old.detach();
    this.#models[this.#models.indexOf(old)] = model;
    this.#process.directory.delete(old.id);
    if (!this.#successor) model.attach(this.#process.logOf(model.id, model.settings), false);
  }
}
