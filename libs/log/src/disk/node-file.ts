import { closeSync, fdatasync, ftruncateSync, readSync, writeSync, writevSync } from 'node:fs';
import { promisify } from 'node:util';
import { StorageError } from '../errors.ts';
import type { DiskFile } from './disk.ts';
import type { SystemCalls } from './system-calls.ts';

const syncData = promisify(fdatasync);

export class NodeFile implements DiskFile {
  readonly #descriptor: number;
  readonly #system: () => SystemCalls;

  constructor(descriptor: number, system: () => SystemCalls) {
    this.#descriptor = descriptor;
    this.#system = system;
  }

  read(target: Buffer, position: number): number {
    return readSync(this.#descriptor, target, 0, target.length, position);
  }

  write(chunks: readonly Buffer[], position: number): void {
    const size = chunks.reduce((sum, chunk) => sum + chunk.length, 0);
    let written =
      chunks.length === 1
        ? writeSync(this.#descriptor, chunks[0]!, 0, size, position)
        : writevSync(this.#descriptor, chunks, position);
    // A short write gives no reason; writing the rest either succeeds or throws the reason.
    while (written < size) {
      written += writeSync(this.#descriptor, Buffer.concat(chunks), written, size - written, position + written);
    }
  }

  truncate(size: number): void {
    ftruncateSync(this.#descriptor, size);
  }

  syncData(): Promise<void> {
    return syncData(this.#descriptor);
  }

  isCached(position: number, length: number): boolean {
    const system = this.#system();
    if (!system.isPageCached) return false;
    return (
      system.isPageCached(this.#descriptor, position) && system.isPageCached(this.#descriptor, position + length - 1)
    );
  }

  sendTo(socketDescriptor: number, position: number, length: number): number {
    const sent = this.#system().sendFile?.(socketDescriptor, this.#descriptor, position, length) ?? -1;
    if (sent === 0) throw new StorageError(`A segment file ends before byte ${position}, which was to be sent.`);
    return Math.max(sent, 0);
  }

  close(): void {
    closeSync(this.#descriptor);
  }
}
