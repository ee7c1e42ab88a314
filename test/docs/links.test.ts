import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { PROJECT_ROOT } from '../support/cli.js';

const read = (page) => readFileSync(join(PROJECT_ROOT, page), 'utf8').replaceAll(/^```[\s\S]*?^```/gm, '');
const anchorsOf = (page) =>
  [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replaceAll(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

it('has no broken link in any page, and lists every page', () => {
  const docs = readdirSync(join(PROJECT_ROOT, 'docs')).filter((file) => file.endsWith('.md'));
  const pages = ['README.md', 'CHANGELOG.md', 'CONTRIBUTING.md', 'examples/README.md', ...docs.map((d) => `docs/${d}`)];
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page;
      const isSound = existsSync(join(PROJECT_ROOT, target)) && (!anchor || anchorsOf(target).includes(anchor));
      return isSound ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
  expect(docs.filter((page) => !read('README.md').includes(`docs/${page}`))).toEqual([]);
});
