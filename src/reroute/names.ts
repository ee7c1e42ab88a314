/** The assignor name that a stream's members offer first. It tells an operator that the whole group keeps the gate. */
export const STREAM_PROTOCOL = 'keylane-stream';

/** The epoch under which a record was routed, in ASCII digits. */
export const EPOCH_HEADER = 'keylane-epoch';
