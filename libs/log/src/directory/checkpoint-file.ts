import { crc32c } from '@millrace/records';
import { readWholeFile, type Disk } from '../disk/disk.ts';
import { DamagedLogError } from '../errors.ts';
import type { JournalPosition } from '../journal/frames.ts';
import type { ContentsSummary } from '../partition/log-contents.ts';
import type { PartitionId } from '../partition/settings.ts';

export const CHECKPOINT_FILE = 'checkpoint';

/** The synced point: all that it describes is on disk, and the journal holds what must be added. */
export interface Checkpoint extends CheckpointHeader {
  readonly logs: readonly LogSummary[];
}

export interface CheckpointHeader {
  readonly bootId: string | undefined;
  /** Undefined after a clean stop. */
  readonly journal: JournalPosition | undefined;
}

export interface LogSummary extends PartitionId, ContentsSummary {
  /** Offsets below it may have been read before they were synced. */
  readonly reservedOffset: number;
}

// The file is a line with the checksum of the rest, then a line of JSON for the header and one for each log.
const CHECKSUM_LINE_BYTES = 9;

/** Logs are encoded one by one, so that a checkpoint only pays for those that changed. */
export function encodeLogSummary(summary: LogSummary): Buffer {
  return line(summary);
}

export function encodeCheckpoint(header: CheckpointHeader, logLines: Iterable<Buffer>): Buffer {
  const bytes = Buffer.concat([Buffer.alloc(CHECKSUM_LINE_BYTES), line(header), ...logLines]);
  bytes.write(checksumLine(bytes));
  return bytes;
}

export function readCheckpoint(disk: Disk, directory: string): Checkpoint | undefined {
  const path = `${directory}/${CHECKPOINT_FILE}`;
  const bytes = readWholeFile(disk, path);
  if (!bytes) return undefined;
  if (bytes.toString('latin1', 0, CHECKSUM_LINE_BYTES) !== checksumLine(bytes)) {
    throw new DamagedLogError(path, 'it does not match its checksum');
  }
  // Line by line, since the whole may be longer than a string can be.
  const values: unknown[] = [];
  for (let start = CHECKSUM_LINE_BYTES, end; start < bytes.length; start = end + 1) {
    end = bytes.indexOf('\n', start);
    values.push(JSON.parse(bytes.toString('utf8', start, end)));
  }
  return { ...(values.shift() as CheckpointHeader), logs: values as LogSummary[] };
}

const line = (value: object): Buffer => Buffer.from(`${JSON.stringify(value)}\n`);

function checksumLine(file: Buffer): string {
  return `${crc32c(file.subarray(CHECKSUM_LINE_BYTES)).toString(16).padStart(8, '0')}\n`;
}
