/** Holds in flexible versions too, although their lengths could say more. */
export const MAX_STRING_BYTES = 32_767;

/** Summed over all the arrays of one message. */
export const MAX_ARRAY_ELEMENTS = 1_000_000;

/** In one structure: a follower's Fetch has tags on every partition, so their sum says little. */
export const MAX_TAGGED_FIELDS = 10_000;
