/** The longest line or record of a text file. Kafka's default limit for a record is 1 MiB, and escapes can make it six. */
export const MAX_RECORD_BYTES = 32 * 2 ** 20;
/** How deep JSON may nest. */
export const MAX_DEPTH = 256;
export const MAX_COLUMNS = 20_000;
/** How many of the first records are looked at to learn an input's fields. */
export const SAMPLE_ROWS = 2000;
/** Fields beyond these can be asked for by name, but are not offered as candidates. */
export const MAX_SAMPLED_FIELDS = 500;
