import { execFileSync } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { afterAll, afterEach, beforeAll, describe, expect, it } from 'vitest';
import { formatPercent } from '../../src/analysis/wording.js';
import { partitionFor } from '../../src/index.js';
import { runCli, runCliJson } from '../support/cli.js';
import { jsonLines, scratchFiles } from '../traffic/support.js';

const executablePath = execFileSync('sh', ['-c', 'command -v chromium || true']).toString().trim();
const isSkipped = !executablePath && !process.env.CI;
if (isSkipped) console.warn('Skipped the HTML report in a browser: there is no chromium on PATH.');

const save = scratchFiles();
const rows = (count, row) => save(jsonLines(Array.from({ length: count }, (_, index) => row(index))));

async function analyze(input, ...flags) {
  const file = save('', `report-${crypto.randomUUID()}.html`);
  return { file, report: await runCliJson(['analyze', input, ...flags, '--html', file]) };
}

const orders = rows(12_000, (index) => ({
  customer: index % 10 < 3 ? 'acme-corp' : `cus-${index % 499}`,
  order: `ord-${Math.floor(index / 60)}`,
  at: new Date(1.7e12 + index * 600).toISOString(),
}));
const ORDER_FLAGS = ['--key', 'customer', '--key', 'order', '--time', 'at', '--partitions', '12', '--resize-to', '16'];

it('puts no key, and no numbered place at another count, in a masked page', async () => {
  const text = readFileSync(
    (await analyze(orders, ...ORDER_FLAGS, '--mask', '--order-by', 'order', '--plan', save('', 'plan.yaml'))).file,
    'utf8',
  );
  expect(text).toContain('key #1');
  expect(text).not.toMatch(/acme-corp|cus-\d|ord-\d/);
  const { candidates } = JSON.parse(/id="data">(.*?)<\/script>/.exec(text)[1]);
  const { stops } = candidates.find(({ hotKeys }) => hotKeys[0]?.shares[0] === 0.3);
  expect(stops.length).toBeLessThan(12);
  expect(new Set(stops.map(({ places }) => places[0]))).toEqual(new Set([0]));
});

it('replaces its own page, and no other file', async () => {
  const input = rows(5, (id) => ({ id }));
  const { file } = await analyze(input, '--key', 'id');
  expect(await runCli(['analyze', input, '--key', 'id', '--html', file])).toMatchObject({ exitCode: 0 });
  expect((await runCli(['analyze', input, '--key', 'id', '--html', input])).stderr).toContain('would overwrite');
  expect(readFileSync(input, 'utf8')).toContain('{"id":0}');
  const notes = save('<!doctype html><title>Our notes</title><p>We chose the key with keylane.', 'notes.html');
  expect((await runCli(['analyze', input, '--key', 'id', '--html', notes])).stderr).toContain('would overwrite');
});

it('stays small with many keys on 1,000 partitions', async () => {
  const input = rows(200_000, (index) => ({ id: `id-${index}`, at: 1.7e12 + index * 10 }));
  const { file } = await analyze(input, '--key', 'id', '--time', 'at', '--partitions', '1000');
  expect(statSync(file).size).toBeLessThan(500_000);
});

describe.skipIf(isSkipped)('in Chromium', () => {
  let browser;
  let usual;
  let troubles = [];
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath });
    usual = await analyze(orders, ...ORDER_FLAGS);
  });
  afterAll(() => browser?.close());
  afterEach(async () => {
    for (const context of browser.contexts()) await context.close();
    const seen = troubles;
    troubles = [];
    expect(seen).toEqual([]);
  });

  async function open({ file }, options = {}) {
    const page = await (await browser.newContext({ offline: true, ...options })).newPage();
    const url = pathToFileURL(file).href;
    page.on('pageerror', (error) => troubles.push(error.message));
    page.on('console', (message) => troubles.push(message.text()));
    page.on('request', (request) => request.url() !== url && troubles.push(request.url()));
    await page.goto(url);
    const text = (selector) => page.locator(`.panel:visible ${selector}`).innerText();
    return { page, text, choose: (key) => page.getByRole('radio', { name: key, exact: true }).check() };
  }
  const overflowOf = (page) => page.evaluate('document.documentElement.scrollWidth - innerWidth');

  it('gives the verdict first, then the candidates, with the hot key named on its bar', async () => {
    const { page, choose } = await open(usual);
    expect(await page.locator('main > :first-child h1').innerText()).toBe(usual.report.verdict.headline);
    expect((await page.locator('.candidate h3').allInnerTexts()).sort()).toEqual(['customer', 'order']);
    await choose('customer');
    expect(await page.locator('.panel:visible [data-chart="load"] svg text').allTextContents()).toContain('acme-corp');
  });

  it('works by keyboard alone, and its figures are those of the library', async () => {
    const { page, text } = await open(usual);
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    const tabTo = async (selector) => {
      for (let tabs = 0; tabs < 12 && (await page.locator(`${selector}:focus`).count()) === 0; tabs++)
        await press('Tab');
    };
    await tabTo('[name="candidate"]');
    if (usual.report.verdict.key !== 'customer') await press('ArrowRight');
    const [{ partitions, resize, distinct }] = usual.report.candidates;

    await tabTo('[data-chart="load"]');
    expect(await text('[data-chart="load"] + figcaption')).toMatch(`Partition ${partitionFor('acme-corp', 12)} has`);
    await press('Home', 'ArrowRight');
    expect(await text('[data-chart="load"] + figcaption')).toMatch(
      `Partition 1 has ${formatPercent(partitions.records[1] / 12_000)}`,
    );

    await tabTo('[type="range"]');
    await press(...Array(4).fill('ArrowRight'));
    expect(await text('[data-figure="partitions"]')).toBe('16');
    expect(await text('[data-figure="keysMoved"]')).toBe(formatPercent(resize.keysMoved / distinct));
    const dots = await page
      .locator('.panel:visible .landing i')
      .evaluateAll((all) => all.map((dot) => [dot.title, dot.className]));
    expect(dots).toHaveLength(40);
    for (const [key, kind] of dots)
      expect(kind).toBe(partitionFor(key, 12) === partitionFor(key, 16) ? 'stays' : 'moves');

    await tabTo('[name="key"]');
    await page.keyboard.type('東京');
    expect(await text('output')).toBe(
      `Partition 7 of 12. With 16 partitions it moves to partition ${partitionFor('東京', 16)}.`,
    );
    await press('Tab', 'ArrowDown', 'ArrowDown');
    expect(await text('output')).toContain('Cannot encode 東京 as int32');
  });

  it('shows a moving hotspot in the heat map', async () => {
    const { page, text, choose } = await open(usual);
    await choose('order');
    const { worst } = usual.report.candidates[1].windows;
    expect(await text('.card:has([data-chart="heat"]) h3')).toContain('moving hotspot');
    expect(await text('[data-chart="heat"] + figcaption')).toContain(`took ${formatPercent(worst.share)}`);
    expect(await page.locator('.panel:visible [data-chart="heat"] rect').count()).toBe(72 * 12);
  });

  it('fits a phone, and follows the colour scheme', async () => {
    const colours = new Set();
    for (const colorScheme of ['light', 'dark']) {
      const { page } = await open(usual, { colorScheme, viewport: { width: 340, height: 700 }, hasTouch: true });
      expect(await overflowOf(page)).toBe(0);
      colours.add(await page.evaluate('getComputedStyle(document.body).backgroundColor'));
    }
    expect(colours.size).toBe(2);
  });

  it('can be read without scripts, as in a mail preview', async () => {
    const { page } = await open(usual, { javaScriptEnabled: false });
    expect(await page.locator('td:visible', { hasText: 'acme-corp' }).count()).toBe(1);
    expect(await page.locator('input:visible').count()).toBe(0);
  });

  it('shows keys and field names as text, whatever they hold', async () => {
    const keys = ['</script><b>bold</b>', '<!--<script>', 'x"><i id=made>&amp;', 'a\u202eb', 'w'.repeat(300)];
    const field = '<u>id';
    const input = rows(1000, (index) => ({ [field]: keys[index % 5] }));
    const { page } = await open(await analyze(input, '--key', field), { viewport: { width: 340, height: 700 } });
    expect(await page.locator('.key').allInnerTexts()).toEqual([
      ...keys.slice(0, 3),
      '"a\\u{202e}b"',
      `${'w'.repeat(59)}…`,
    ]);
    expect(await page.locator('.candidate h3').innerText()).toBe(field);
    expect(await page.locator('b, u, #made').count()).toBe(0);
    expect(await overflowOf(page)).toBe(0);
  });

  it.each([
    ['one record on one partition', 1, () => ({ id: 'a' }), '1'],
    ['a key that is never set', 50, () => ({ id: null, other: 1 }), '12'],
  ])('draws %s', async (_, count, row, partitions) => {
    const { page } = await open(await analyze(rows(count, row), '--key', 'id', '--partitions', partitions));
    expect(await page.locator('main').innerText()).not.toMatch(/NaN|undefined|Infinity/);
  });
});
