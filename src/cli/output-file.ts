import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { crc32 } from '../partitioning/hashes.js';
import { usageError } from './flags.js';

const SEAL = /# keylane analyze replaces this file only while it is unedited \((\w+)\)\.\n$/;
/** Far above any plan or page that analyze writes. */
const MAX_OWN_BYTES = 64 * 2 ** 20;

const checksum = (text: string): string => (crc32(Buffer.from(text)) >>> 0).toString(16);

export function sealPlan(yaml: string): string {
  const text = `${yaml}\n`;
  return `${text}# keylane analyze replaces this file only while it is unedited (${checksum(text)}).\n`;
}

export function isSealedPlan(text: string): boolean {
  const seal = SEAL.exec(text);
  return seal !== null && seal[1] === checksum(text.slice(0, seal.index));
}

export function isReportPage(text: string): boolean {
  return /^<!doctype html>.*?<title>Partition keys of [^<]* · keylane<\/title>/s.test(text);
}

/** Refuses, before the input is read, a path that cannot be written or whose content would be lost. */
export function checkOutputFile(flag: string, path: string, isOwn: (text: string) => boolean, hint = ''): void {
  if (path === '' || path === '-') throw usageError(`${flag} needs the name of a file to write.`);
  if (!existsSync(dirname(path)))
    throw usageError(`${flag} cannot write ${path}: there is no directory ${dirname(path)}.`);
  const found = statSync(path, { throwIfNoEntry: false });
  if (found?.isDirectory()) throw usageError(`${flag} cannot write ${path}: it is a directory. Name a file in it.`);
  if (!found?.isFile() || found.size === 0) return;
  if (found.size <= MAX_OWN_BYTES && isOwn(readFileSync(path, 'utf8'))) return;
  throw usageError(
    `${flag} would overwrite ${path}, which is not as keylane analyze wrote it. Name another file, or delete that one.${hint}`,
  );
}
