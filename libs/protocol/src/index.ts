export type { Chunk, ExternalBytes } from './codec/writer.ts';
export { Connection, type ConnectionOptions } from './connection.ts';
export { ErrorCode, errorName } from './error-code.ts';
export { ConnectionError, MalformedMessageError } from './errors.ts';
export { FrameAssembler } from './frame-assembler.ts';
export { FrameBuffer } from './frame-buffer.ts';
export {
  decodeRequest,
  decodeRequestHeader,
  decodeResponse,
  encodeRequest,
  encodeResponse,
  SIZE_PREFIX_BYTES,
  type RequestHeader,
} from './frames.ts';
export { OPERATIONS_OMITTED } from './messages/common.ts';
export * from './messages/index.ts';
export {
  defineApi,
  type Api,
  type RequestInput,
  type RequestOf,
  type ResponseInput,
  type ResponseOf,
} from './schema/define-api.ts';
export { defineMessage, type Message, type MessageInput, type MessageOf } from './schema/define-message.ts';
export * from './schema/field-types.ts';
export type { Field, Fields, StructInput, StructValue } from './schema/field.ts';
export { hasVersion, type Versions } from './schema/versions.ts';
export { NO_UUID, randomUuid } from './uuid.ts';
