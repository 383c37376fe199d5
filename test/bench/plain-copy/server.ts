// The yardstick: a process that moves bytes between sockets and one file, and looks only at the sizes of frames.
import { fdatasync, openSync, readSync, writeSync } from 'node:fs';
import { createServer, type AddressInfo, type Socket } from 'node:net';

export type CopyMode = 'store' | 'sync' | 'serve';

const SIZE_BYTES = 4;
const [mode, path] = process.argv.slice(2) as [CopyMode, string];
const file = openSync(path, 'a+');
let unsynced: (() => void)[] = [];
let isSyncing = false;

/** Appends what arrives, and answers each whole frame with an empty one. */
function store(socket: Socket): void {
  const countFrames = frameCounter();
  socket.on('data', (chunk) => {
    writeSync(file, chunk);
    const frameCount = countFrames(chunk);
    if (frameCount === 0) return;
    const acknowledge = (): void => void socket.write(Buffer.alloc(frameCount * SIZE_BYTES));
    if (mode === 'store') return acknowledge();
    if (unsynced.push(acknowledge) === 1) setImmediate(syncGroup);
  });
}

function syncGroup(): void {
  if (isSyncing || unsynced.length === 0) return;
  const group = unsynced;
  [unsynced, isSyncing] = [[], true];
  fdatasync(file, (error) => {
    if (error) throw error;
    isSyncing = false;
    for (const acknowledge of group) acknowledge();
    syncGroup();
  });
}

function frameCounter(): (chunk: Buffer) => number {
  let [sizeBytesRead, remainingBytes] = [0, 0];
  return (chunk) => {
    let frameCount = 0;
    for (let at = 0; at < chunk.length;) {
      if (sizeBytesRead < SIZE_BYTES) {
        remainingBytes = remainingBytes * 256 + chunk[at++]!;
        sizeBytesRead++;
        continue;
      }
      const takenBytes = Math.min(remainingBytes, chunk.length - at);
      at += takenBytes;
      remainingBytes -= takenBytes;
      if (remainingBytes === 0) [sizeBytesRead, frameCount] = [0, frameCount + 1];
    }
    return frameCount;
  };
}

/** Answers a position and a length, asked one at a time, with a frame of those bytes of the file. */
function serve(socket: Socket): void {
  let frame = Buffer.alloc(0);
  socket.on('data', (request) => {
    const [position, length] = [request.readUInt32BE(0), request.readUInt32BE(4)];
    if (frame.length < SIZE_BYTES + length) frame = Buffer.allocUnsafe(SIZE_BYTES + length);
    const readBytes = readSync(file, frame, SIZE_BYTES, length, position);
    frame.writeInt32BE(readBytes);
    socket.write(frame.subarray(0, SIZE_BYTES + readBytes));
  });
}

const server = createServer({ noDelay: true }, mode === 'serve' ? serve : store);
server.listen(0, '127.0.0.1', () => process.send!((server.address() as AddressInfo).port));
process.on('disconnect', () => process.exit());
