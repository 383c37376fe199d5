/** What LZ4 and snappy have in common: both build their output from literals and copies of earlier output. */

/** Copies move 16 bytes at a time, so they may write this far past their end. */
const STRIDE_BYTES = 16;
/** From this size on, a native copy repays the cost of the call. */
const NATIVE_COPY_BYTES = 128;
/** A buffer up to this size is kept for the next batch. */
const MAX_REUSED_BYTES = 4 * 1024 * 1024;

let reused: DataView = new DataView(new ArrayBuffer(0));

/** The reused buffer, which the next decompression overwrites. */
export function borrowOutput(): DataView {
  return reused;
}

/** `output`, or a larger copy of its first `usedBytes`, with room for `neededBytes` in all. */
export function withRoom(output: DataView, usedBytes: number, neededBytes: number, maxBytes: number): DataView {
  if (neededBytes + STRIDE_BYTES <= output.byteLength) return output;
  const capacity = Math.min(Math.max(neededBytes, 2 * output.byteLength), maxBytes);
  const larger = new DataView(new ArrayBuffer(capacity + STRIDE_BYTES));
  copyNatively(output, 0, larger, 0, usedBytes);
  if (capacity <= MAX_REUSED_BYTES) reused = larger;
  return larger;
}

export function viewOf(bytes: Buffer): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

export function bytesOf(view: DataView, start: number, size: number): Buffer {
  return Buffer.from(view.buffer, view.byteOffset + start, size);
}

/** Reads nothing at or past `inputEnd`. */
export function copyLiterals(
  input: DataView,
  from: number,
  inputEnd: number,
  output: DataView,
  to: number,
  size: number,
): void {
  if (size <= STRIDE_BYTES && from + STRIDE_BYTES <= inputEnd) copyStride(input, from, output, to);
  else if (size >= NATIVE_COPY_BYTES) copyNatively(input, from, output, to, size);
  else for (let done = 0; done < size; done++) output.setUint8(to + done, input.getUint8(from + done));
}

/** Repeats the output from `distance` bytes back. The source may run into what is being written. */
export function copyMatch(output: DataView, to: number, distance: number, size: number): void {
  const from = to - distance;
  if (distance >= 4) {
    for (let done = 0; done < size; done += STRIDE_BYTES) copyStride(output, from + done, output, to + done);
  } else {
    for (let done = 0; done < size; done++) output.setUint8(to + done, output.getUint8(from + done));
  }
}

function copyStride(source: DataView, from: number, target: DataView, to: number): void {
  target.setInt32(to, source.getInt32(from, true), true);
  target.setInt32(to + 4, source.getInt32(from + 4, true), true);
  target.setInt32(to + 8, source.getInt32(from + 8, true), true);
  target.setInt32(to + 12, source.getInt32(from + 12, true), true);
}

function copyNatively(source: DataView, from: number, target: DataView, to: number, size: number): void {
  bytesOf(target, to, size).set(bytesOf(source, from, size));
}
