import { messageOf } from './errors.js';

const FILE_PROBLEMS: Readonly<Record<string, string>> = {
  ENOENT: 'there is no such file or directory',
  EACCES: 'permission was denied',
  EISDIR: 'it is a directory, not a file',
  ENOTDIR: 'a part of that path is not a directory',
  EROFS: 'the file system is read-only',
};

/** Why a file could not be read or written, in words that follow its name. */
export function fileProblem(error: unknown): string {
  return FILE_PROBLEMS[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
}
