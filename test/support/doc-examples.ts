import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { CLI_PATH, PROJECT_ROOT, type RunOptions, startProcess } from './cli.js';

export interface CodeBlock {
  readonly language: string;
  /** The words after the language on the opening fence. */
  readonly marks: readonly string[];
  readonly code: string;
  readonly line: number;
}

export interface DocOptions extends Pick<RunOptions, 'env' | 'timeoutMs'> {
  /** Code put before every `ts` example, for names that the page takes as given. */
  readonly prelude?: string;
  /** Changes an example before it runs, say to name the test's broker. */
  readonly rewrite?: (code: string) => string;
  /** Fills the directory where the examples run. */
  readonly prepare?: (directory: string) => void | Promise<void>;
}

export function codeBlocks(page: string): CodeBlock[] {
  const text = readFileSync(join(PROJECT_ROOT, page), 'utf8');
  return [...text.matchAll(/^```(.*)\n([\s\S]*?)^```$/gm)].map((found) => {
    const [language, ...marks] = found[1].trim().split(/\s+/);
    return { language, marks, code: found[2], line: text.slice(0, found.index).split('\n').length };
  });
}

interface Example extends CodeBlock {
  code: string;
  readonly outputs: string[];
}

function examplesOf(blocks: readonly CodeBlock[]): Example[] {
  const examples: Example[] = [];
  for (const block of blocks.filter(({ marks }) => !marks.includes('fragment'))) {
    const last = examples[examples.length - 1];
    if (block.marks.includes('output')) last.outputs.push(block.code);
    else if (block.marks.includes('continued')) last.code += block.code;
    else if (['ts', 'sh'].includes(block.language) || fileOf(block)) examples.push({ ...block, outputs: [] });
  }
  return examples;
}

const fileOf = (block: CodeBlock) => block.marks.find((mark) => mark.startsWith('file='))?.slice('file='.length);
const squeeze = (text: string) => text.replace(/\s+/g, ' ').trim();

const SHELL_PRELUDE = `set -eo pipefail
keylane() { "${process.execPath}" "${CLI_PATH}" "$@"; }
npx() { if [ "$1" = keylane ]; then "$@"; else command npx --no "$@"; fi; }
`;

/**
 * Makes a test of each `ts` and `sh` block of a page, run in order in one directory against the built package,
 * and type-checks the `ts` ones. A word after the language changes that:
 * - `fragment`: not run. `typecheck`: type-checked only. `fails`: must exit with an error.
 * - `continued`: joined to the example before it.
 * - `output`: the example before it must print this, spacing aside; a line of `…` stands for any text.
 * - `file=NAME`: saved under that name for later examples.
 */
export function testDocExamples(page: string, options: DocOptions = {}): void {
  const { prelude = '', rewrite = (code) => code, timeoutMs = 120_000 } = options;
  const examples = examplesOf(codeBlocks(page));
  const programs = examples.filter((example) => example.language === 'ts' && !fileOf(example));
  const programName = (example: Example) => `line-${example.line}.mts`;
  let directory: string;
  const run = (command: string, ...args: string[]) =>
    startProcess(command, args, { env: options.env, cwd: directory, timeoutMs }).finished;

  describe(page, { timeout: timeoutMs + 5000 }, () => {
    beforeAll(async () => {
      // Inside the project, where `keylane` resolves to the built package.
      mkdirSync(join(PROJECT_ROOT, '.cache'), { recursive: true });
      directory = mkdtempSync(join(PROJECT_ROOT, '.cache', 'docs-'));
      for (const example of programs) {
        writeFileSync(join(directory, programName(example)), `${prelude}\n${rewrite(example.code)}`);
      }
      await options.prepare?.(directory);
    });
    afterAll(() => rmSync(directory, { recursive: true, force: true }));

    for (const example of examples.filter(({ marks }) => !marks.includes('typecheck'))) {
      it(`runs the example at line ${example.line}`, async () => {
        const file = fileOf(example);
        if (file) return writeFileSync(join(directory, file), rewrite(example.code));
        const { exitCode, stdout, stderr } = await (example.language === 'ts'
          ? run(process.execPath, '--import', 'tsx', programName(example))
          : run('bash', '-c', SHELL_PRELUDE + rewrite(example.code)));
        expect(exitCode === 0, `exit code ${exitCode}: ${stderr}`).toBe(!example.marks.includes('fails'));
        for (const part of example.outputs.flatMap((output) => output.split(/^\s*…$/m))) {
          expect(squeeze(stdout + stderr)).toContain(squeeze(part));
        }
      });
    }

    if (programs.length > 0) {
      it('has examples that type-check', async () => {
        const settings = { extends: join(PROJECT_ROOT, 'tsconfig.json'), include: programs.map(programName) };
        writeFileSync(join(directory, 'tsconfig.json'), JSON.stringify(settings));
        expect(await run(join(PROJECT_ROOT, 'node_modules/.bin/tsc'))).toMatchObject({ exitCode: 0, stdout: '' });
      });
    }
  });
}
