import type { LogRecord } from '@millrace/records';

/** What one partition has acknowledged. A record's value starts with `writer:number:`, and a writer counts upwards. */
export class Ledger {
  /** By key. Only a compacted topic uses a key twice, and there the last record is the one that is owed. */
  readonly #owed = new Map<string, { offset: number; label: string }>();

  acknowledge(offset: number, key: string, label: string): void {
    this.#owed.set(key, { offset, label });
  }

  /** Describes what is wrong with the records, which are all that the log holds from `startOffset` on. */
  faultsIn(records: readonly LogRecord[], startOffset: number): string[] {
    const faults: string[] = [];
    const lastNumbers = new Map<string, number>();
    const lastByKey = new Map<string, { offset: number; label: string }>();
    let previousOffset = -1;
    for (const { offset, key, value } of records) {
      const [writer, number] = value!.toString('latin1', 0, 32).split(':') as [string, string];
      const label = `${writer}:${number}`;
      if (offset <= previousOffset || Number(number) <= (lastNumbers.get(writer) ?? -1)) {
        faults.push(`${label} at ${offset} is repeated or out of order`);
      }
      previousOffset = offset;
      lastNumbers.set(writer, Number(number));
      lastByKey.set(String(key), { offset, label });
    }
    for (const [key, { offset, label }] of this.#owed) {
      if (offset < startOffset) continue;
      const found = lastByKey.get(key);
      const isInPlace = found?.offset === offset && found.label === label;
      const isSuperseded = found !== undefined && found.offset > offset && found.label !== label;
      if (!isInPlace && !isSuperseded) faults.push(`${label} was acknowledged at ${offset}, and is not there`);
    }
    return faults;
  }
}
