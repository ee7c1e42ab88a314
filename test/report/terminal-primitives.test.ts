import { describe, expect, it } from 'vitest';
import * as terminal from '../../src/report/terminal/index.js';

describe('terminal primitives', () => {
  it('align wide and coloured cells', () => {
    const red = terminal.createStyle(true).red('ab');
    const rows = [
      ['東京', '1'],
      [red, '200'],
    ];
    expect(terminal.table(['', { title: '', align: 'right' }], rows, '')).toEqual(['東京    1', `${red}    200`]);
  });

  it('draw any load above zero', () => {
    expect([0, 1e-9, 0.55, 2].map((share) => terminal.bar(share, 4))).toEqual(['', '▏', '██▎', '████']);
  });

  it('wrap and cut by columns', () => {
    expect(terminal.wrap('aa bb cc', { width: 7, firstIndent: '- ', indent: '  ' })).toEqual(['- aa bb', '  cc']);
    expect(terminal.truncate('東京東京', 6)).toBe('東京…');
  });

  it('never round a part to none or to all', () => {
    expect([0, 1e-5, 0.125, 0.99999, 1].map(terminal.formatPercent)).toEqual([
      '0%',
      '<0.1%',
      '12.5%',
      '>99.9%',
      '100%',
    ]);
  });

  it('choose units', () => {
    expect([10.52, 41_000, 9e6].map(terminal.formatDuration)).toEqual(['10.5 ms', '41 s', '2.5 h']);
    expect([0, 1536, 2 ** 26].map(terminal.formatBytes)).toEqual(['0 B', '1.5 KiB', '64 MiB']);
    expect(terminal.plural(1234567, 'key')).toBe('1,234,567 keys');
  });
});
