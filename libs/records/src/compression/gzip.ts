import { CorruptRecordsError, DecompressionLimitError } from '../errors.ts';
import { lazyRequire } from '../lazy-require.ts';
import type { Codec } from './codec.ts';
import { Output } from './output.ts';

const zlib = lazyRequire<typeof import('node:zlib')>('node:zlib');

const Z_FINISH = 4;
const MIN_ROOM_BYTES = 64 * 1024;

// The layout is that of RFC 1952.
const MAGIC_AND_METHOD = 0x1f8b08;
const FLAGS_AT = 3;
const Flag = { headerChecksum: 0x02, extra: 0x04, name: 0x08, comment: 0x10, reserved: 0xe0 } as const;
const FIXED_HEADER_BYTES = 10;
const TRAILER_BYTES = 8;

/**
 * The native half of a zlib stream, which `inflateRawSync` drives in the same way. That function builds
 * a stream and an output buffer on every call, which is slower and leaves garbage of the batch's size.
 */
interface Inflater {
  readonly _handle: {
    onerror(message: string): void;
    reset(): void;
    writeSync(flush: number, input: Buffer, from: number, size: number, output: Buffer, to: number, room: number): void;
  };
  /** What the last write left over. */
  readonly _writeState: [room: number, unreadBytes: number];
}

let inflater: Inflater | undefined;
let failure: string | undefined;

/** One gzip member, since librdkafka reads no further. Node's gunzip would run on into the next without telling. */
export const gzip: Codec = { compress: (bytes) => zlib().gzipSync(bytes), decompress };

function decompress(member: Buffer, maxBytes: number): Buffer {
  const { content, trailer } = inflate(member.subarray(headerSize(member)), maxBytes);
  if (trailer.length < TRAILER_BYTES) throw damaged('it is cut short');
  if (trailer.length > TRAILER_BYTES) throw damaged('other bytes follow its first member');
  if (trailer.readUInt32LE(0) !== zlib().crc32(content)) throw damaged('it fails its checksum');
  if (trailer.readUInt32LE(4) !== content.length) throw damaged('it is not as long as it says');
  return content;
}

function headerSize(member: Buffer): number {
  const within = (end: number): number => {
    if (end === 0 || end + TRAILER_BYTES > member.length) throw damaged('it is cut short');
    return end;
  };
  let at = within(FIXED_HEADER_BYTES);
  const flags = member[FLAGS_AT]!;
  if (member.readUIntBE(0, FLAGS_AT) !== MAGIC_AND_METHOD || flags & Flag.reserved)
    throw damaged('its header is wrong');
  if (flags & Flag.extra) at = within(at + 2 + member.readUInt16LE(at));
  if (flags & Flag.name) at = within(member.indexOf(0, at) + 1);
  if (flags & Flag.comment) at = within(member.indexOf(0, at) + 1);
  if (!(flags & Flag.headerChecksum)) return at;
  if (member.readUInt16LE(at) !== (zlib().crc32(member.subarray(0, at)) & 0xffff)) throw damaged('its header is wrong');
  return at + 2;
}

function inflate(bytes: Buffer, maxBytes: number): { content: Buffer; trailer: Buffer } {
  const { _handle: handle, _writeState: leftOver } = (inflater ??= createInflater());
  handle.reset();
  failure = undefined;

  // One byte more than the limit tells output that ends there from output that goes on.
  const maxEnd = maxBytes + 1;
  const output = new Output(maxEnd);
  let unreadBytes = bytes.length;
  for (;;) {
    const outputEnd = Math.min(Math.max(2 * output.size, MIN_ROOM_BYTES), maxEnd);
    const from = bytes.length - unreadBytes;
    handle.writeSync(
      Z_FINISH,
      bytes,
      from,
      unreadBytes,
      output.memoryUpTo(outputEnd),
      output.size,
      outputEnd - output.size,
    );
    if (failure !== undefined) throw damaged(failure);

    output.size = outputEnd - leftOver[0];
    unreadBytes = leftOver[1];
    if (output.size > maxBytes) throw new DecompressionLimitError(maxBytes);
    if (output.size < outputEnd) return { content: output.bytes, trailer: bytes.subarray(bytes.length - unreadBytes) };
  }
}

function createInflater(): Inflater {
  const stream = zlib().createInflateRaw() as unknown as Inflater;
  stream._handle.onerror = (message) => (failure = message);
  return stream;
}

function damaged(problem: string): CorruptRecordsError {
  return new CorruptRecordsError(`The gzip stream is damaged: ${problem}.`);
}
