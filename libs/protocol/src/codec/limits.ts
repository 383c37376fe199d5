/** Holds in flexible versions too, although their lengths could say more. */
export const MAX_STRING_BYTES = 32_767;

/** Summed over all the arrays of one message. */
export const MAX_ARRAY_ELEMENTS = 1_000_000;

/** In one structure: a follower's Fetch has tags on every partition, so their sum says little. */
export const MAX_TAGGED_FIELDS = 10_000;

/**
 * V8 hashes a string of more than 16,383 characters by its length alone, so a map of many takes quadratic time.
 * The margin is for keys that are made of a string and a prefix.
 */
export const LONG_STRING_LENGTH = 16_000;

/** In one request. A response or a stored record may gather the strings of many. */
export const MAX_LONG_STRINGS = 100;
