import { withFile, type Disk } from '../disk/disk.ts';
import { DamagedLogError } from '../errors.ts';
import { decodeEntries, type JournalEntry } from './entries.ts';
import { BLOCK_BYTES, readFrameHeader, readFramePayload, type FrameHeader, type JournalPosition } from './frames.ts';

interface FoundFrame extends FrameHeader {
  readonly path: string;
  readonly position: number;
}

/** Yields the entries since a checkpoint, up to the first frame that is missing or torn. */
export function* replayJournal(disk: Disk, directory: string, from: JournalPosition): Generator<JournalEntry> {
  const frames = disk
    .list(directory)
    .flatMap((name) => findFrames(disk, `${directory}/${name}`, from))
    .sort((a, b) => a.sequence - b.sequence);

  let nextSequence = from.sequence;
  let syncedSequence = 0;
  for (const frame of frames) {
    const payload = withFile(disk.open(frame.path, 'existing'), (file) =>
      readFramePayload(file, frame.position, frame),
    );
    if (!payload) continue;
    syncedSequence = frame.syncedSequence;
    if (frame.sequence !== nextSequence) continue;
    yield* decodeEntries(payload);
    nextSequence++;
  }
  if (nextSequence < syncedSequence) {
    throw new DamagedLogError(directory, `frame ${nextSequence} had been synced, but is missing or corrupt`);
  }
}

function findFrames(disk: Disk, path: string, from: JournalPosition): FoundFrame[] {
  const fileSize = disk.sizeOf(path) ?? 0;
  return withFile(disk.open(path, 'existing'), (file) => {
    const frames: FoundFrame[] = [];
    // A torn header may give a wrong size, so every block is looked at.
    for (let position = 0; position < fileSize; position += BLOCK_BYTES) {
      const header = readFrameHeader(file, position, from.generation);
      if (header && header.sequence >= from.sequence && position + header.size <= fileSize) {
        frames.push({ ...header, path, position });
      }
    }
    return frames;
  });
}
