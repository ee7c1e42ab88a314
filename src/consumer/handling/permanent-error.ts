import { KeylaneError } from '../../errors.js';

/** Says that no retry can help. The record becomes a dead letter at once or, without that option, blocks its key. */
export class PermanentError extends KeylaneError {
  override readonly name: string = 'PermanentError';

  constructor(message: string, options?: { readonly cause?: unknown }) {
    super(message, { code: 'PERMANENT', cause: options?.cause });
  }
}
