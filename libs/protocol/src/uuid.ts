export const UUID_BYTES = 16;

/** All zeros, which Kafka sends for "no id". */
export const NO_UUID = 'AAAAAAAAAAAAAAAAAAAAAA';

/** Never starts with a dash, which a command line would take for an option. */
export function randomUuid(): string {
  const id = Buffer.from(crypto.randomUUID().replaceAll('-', ''), 'hex').toString('base64url');
  return id.startsWith('-') ? randomUuid() : id;
}
