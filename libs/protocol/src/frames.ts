import { MAX_LONG_STRINGS } from './codec/limits.ts';
import { Reader } from './codec/reader.ts';
import { Writer, type Chunk } from './codec/writer.ts';
import { ErrorCode } from './error-code.ts';
import { ApiVersions } from './messages/api-versions.ts';
import type { Api, RequestInput, RequestOf, ResponseInput, ResponseOf } from './schema/define-api.ts';
import { isFlexible } from './schema/versions.ts';

// Encoders return a whole frame, size prefix included. Decoders take a frame without its prefix, and ignore bytes
// after the body as Kafka does: librdkafka has sent some.

export const SIZE_PREFIX_BYTES = 4;

const writer = new Writer(64 * 1024);

/** The start of a request, which is laid out alike for every API and version. */
export interface RequestHeader {
  apiKey: number;
  apiVersion: number;
  correlationId: number;
}

export function decodeRequestHeader(frame: Buffer): RequestHeader {
  return readRequestHeader(new Reader(frame, 'RequestHeader'));
}

export function decodeRequest<A extends Api>(
  api: A,
  version: number,
  frame: Buffer,
): { clientId: string | null; request: RequestOf<A> } {
  const reader = new Reader(frame, api.request.name, MAX_LONG_STRINGS);
  readRequestHeader(reader);
  // The client id never has a compact length, so that a broker can read it from versions that it does not know.
  const clientIdLength = reader.int16();
  const clientId = clientIdLength < 0 ? null : reader.string(clientIdLength);
  if (isFlexible(api.versions, version)) reader.taggedFields();
  return { clientId, request: api.request.read(reader, version) as RequestOf<A> };
}

export function encodeResponse<A extends Api>(
  api: A,
  version: number,
  correlationId: number,
  response: ResponseInput<A>,
): Chunk[] {
  beginFrame(api.response.name);
  writer.int32(correlationId);
  if (hasFlexibleResponseHeader(api, version)) writer.taggedFields([]);
  api.response.write(writer, version, response);
  return endFrame();
}

export function encodeRequest<A extends Api>(
  api: A,
  version: number,
  { correlationId, clientId }: { correlationId: number; clientId: string | null },
  request: RequestInput<A>,
): Chunk[] {
  beginFrame(api.request.name);
  writer.int16(api.key);
  writer.int16(version);
  writer.int32(correlationId);
  writer.string(clientId, false);
  if (isFlexible(api.versions, version)) writer.taggedFields([]);
  api.request.write(writer, version, request);
  return endFrame();
}

export function decodeResponse<A extends Api>(
  api: A,
  version: number,
  frame: Buffer,
): { correlationId: number; response: ResponseOf<A> } {
  const reader = new Reader(frame, api.response.name);
  const correlationId = reader.int32();
  if (hasFlexibleResponseHeader(api, version)) reader.taggedFields();
  const bodyVersion = refusesApiVersions(api, frame) ? 0 : version;
  return { correlationId, response: api.response.read(reader, bodyVersion) as ResponseOf<A> };
}

function readRequestHeader(reader: Reader): RequestHeader {
  return { apiKey: reader.int16(), apiVersion: reader.int16(), correlationId: reader.int32() };
}

/** A client reads the ApiVersions response before it knows what the broker speaks, so that header never changes. */
function hasFlexibleResponseHeader(api: Api, version: number): boolean {
  return api.key !== ApiVersions.key && isFlexible(api.versions, version);
}

/** A broker that does not know the requested version of ApiVersions says so in version 0 (KIP-511). */
function refusesApiVersions(api: Api, frame: Buffer): boolean {
  return api.key === ApiVersions.key && frame.length >= 6 && frame.readInt16BE(4) === ErrorCode.UnsupportedVersion;
}

function beginFrame(name: string): void {
  writer.begin(name).int32(0);
}

function endFrame(): Chunk[] {
  const chunks = writer.toChunks();
  const size = chunks.reduce((sum, chunk) => sum + chunk.length, -SIZE_PREFIX_BYTES);
  (chunks[0] as Buffer).writeInt32BE(size);
  return chunks;
}
