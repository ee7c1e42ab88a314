/** The assignor name that a stream's members offer first. It tells an operator that the whole group keeps the gate. */
export const STREAM_PROTOCOL = 'keylane-stream';

/** The epoch under which a record was routed, in ASCII digits. */
export const EPOCH_HEADER = 'keylane-epoch';

/** Epoch 0 of a topic that the user says a function wrote. Like any custom partitioner, it may have put a key anywhere. */
export const UNKNOWN_PARTITIONER = 'unknown before adoption';

/** Epoch 0 of a topic whose placement nobody has vouched for. No producer may place a key under it. */
export const UNVERIFIED_PARTITIONER = 'unverified before adoption';
