import assert from 'node:assert/strict';
import type { DurableState, Ready, ReplicaKey, Request, Response } from '../index.ts';
import { describeEntry, type Machine, type Process } from './machine.ts';

/** Raft's guarantees, checked against every batch that any node hands out. */
export class Safety {
  /** Every entry that was ever applied, and the epoch of the node that applied it first. */
  readonly history: { readonly entry: string; readonly epoch: number }[] = [];
  readonly #leaders = new Map<number, string>();
  readonly #entries = new Map<string, string>();
  readonly #votes = new Map<string, string>();

  /** Call with `process.written` up to date, and before the batch is applied. */
  check({ options, disk }: Machine, process: Process, ready: Ready<unknown>): void {
    this.#checkLogMatching(process.written, ready, disk.hardState?.epoch ?? 0);
    for (const { request } of ready.requests) this.#checkMessage(request, disk);
    for (const { response } of ready.responses) this.#checkMessage(response, disk);

    const { hardState } = disk;
    if (hardState?.votedFor) {
      agree(this.#votes, `${options.directoryId} ${hardState.epoch}`, hardState.votedFor.directoryId, 'one vote');
    }
    if (ready.leadership?.leader?.id === options.id) this.#checkCompleteness(process.written, ready.leadership.epoch);
  }

  checkApplied(applied: readonly string[], fromOffset: number, epoch: number): void {
    for (let offset = fromOffset; offset < applied.length; offset++) {
      this.history[offset] ??= { entry: applied[offset]!, epoch };
      assert.equal(applied[offset], this.history[offset]!.entry, `applied entries differ at ${offset}`);
    }
  }

  checkAnswer({ hardState }: DurableState, request: Request, response: Response): void {
    if (request.kind !== 'vote' || request.preVote || response.kind !== 'vote' || !response.granted) return;
    if (hardState?.epoch !== request.epoch) return;
    assert.equal(hardState.votedFor?.directoryId, request.from.directoryId, 'a vote left before it was durable');
  }

  checkReadyLeader({ applied }: Process, epoch: number): void {
    const unapplied = this.history.slice(applied.length);
    assert.ok(!unapplied.some((known) => known.epoch < epoch), 'a ready leader has applied all earlier epochs');
  }

  #checkMessage(message: Request | Response, disk: DurableState): void {
    assert.ok((disk.hardState?.epoch ?? 0) >= message.epoch, 'a message left before its epoch was durable');
    if (message.kind === 'fetch') {
      const endOffset = (disk.snapshot?.endOffset ?? 0) + disk.entries.length;
      assert.ok(message.endOffset <= endOffset || message.epoch < disk.hardState!.epoch, 'a fetch overstates the disk');
    }
    if (message.leader) this.#checkLeader(message.epoch, message.leader.id === message.from.id ? message.from : null);
  }

  #checkLeader(epoch: number, leader: ReplicaKey | null): void {
    // A founder whose disk was lost before anything committed left no trace, and its epoch may be used again.
    if (leader && this.history.length > 0) agree(this.#leaders, epoch, leader.directoryId, 'election safety');
  }

  /** By induction: if equal entries have equal predecessors, logs that share an entry share all before it. */
  #checkLogMatching({ snapshot, entries }: DurableState, { write }: Ready<unknown>, durableEpoch: number): void {
    if (this.history.length === 0) return;
    for (const entry of write?.entries ?? []) {
      // A lone voter leads before its vote is durable. A crash may free that epoch again, unseen by anyone.
      if (entry.epoch > durableEpoch) continue;
      const previous = entries[entry.offset - (snapshot?.endOffset ?? 0) - 1] ?? snapshot;
      const content = `${previous?.epoch ?? 0} ${describeEntry(entry)}`;
      agree(this.#entries, `${entry.offset} ${entry.epoch}`, content, 'log matching');
    }
  }

  #checkCompleteness({ snapshot, entries }: DurableState, epoch: number): void {
    const startOffset = snapshot?.endOffset ?? 0;
    for (const [index, known] of this.history.slice(startOffset).entries()) {
      const entry = entries[index];
      if (known.epoch < epoch) assert.equal(entry && describeEntry(entry), known.entry, 'leader completeness');
    }
  }
}

function agree<Key>(known: Map<Key, string>, key: Key, value: string, rule: string): void {
  assert.equal(value, known.get(key) ?? value, rule);
  known.set(key, value);
}
