/** @import {Line} from './api.js' */
import { h } from './dom.js';
import highlighter from './vendor/highlight.js';

/** @typedef {{text: string, kind: string, changed?: boolean}} Token */

/** Longer text is generated or minified, and would hold up the page. */
const mostHighlighted = 200_000;
const longestLine = 2000;

/** @param {string} path */
function languageOf(path) {
  const name = path.toLowerCase().split('/').at(-1) ?? '';
  return [name.split('.').at(-1) ?? '', name].find((candidate) => highlighter.getLanguage(candidate));
}

/**
 * Splits code into lines of tokens.
 * @param {string[]} lines
 * @param {string | undefined} language
 * @returns {Token[][]}
 */
function tokenize(lines, language) {
  const code = lines.join('\n');
  if (!language || code.length > mostHighlighted) return lines.map((text) => [{ text, kind: '' }]);
  // Only text and class names are taken from this document, which is never part of the page.
  const { body } = new DOMParser().parseFromString(`<pre>\n${highlighter.highlight(code, { language, ignoreIllegals: true }).value}</pre>`, 'text/html');
  const texts = document.createTreeWalker(body, NodeFilter.SHOW_TEXT);
  /** @type {Token[][]} */
  const result = [[]];
  for (let node = texts.nextNode(); node; node = texts.nextNode()) {
    const kind = node.parentElement?.className ?? '';
    (node.textContent ?? '').split('\n').forEach((text, i) => {
      if (i > 0) result.push([]);
      result[result.length - 1].push({ text, kind });
    });
  }
  return result;
}

/**
 * A line as it is shown. Characters that would hide or reorder code become visible.
 * @param {Line} line
 */
function visible({ text }) {
  const shown = text.replace(/\r$/, '').replace(/[\0-\x08\x0b-\x1f\u202a-\u202e\u2066-\u2069]/g, (c) => `<U+${c.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}>`);
  return shown.length > longestLine ? `${shown.slice(0, longestLine)}… (${shown.length - longestLine} more characters)` : shown;
}

/**
 * Returns the tokens of each line of a hunk. The old and the new side are highlighted apart, since only each alone is valid code.
 * @param {string} path
 * @param {Line[]} lines
 */
export function highlight(path, lines) {
  /** @type {Map<Line, Token[]>} */
  const tokens = new Map();
  for (const side of [lines.filter((line) => line.old), lines.filter((line) => line.new)]) {
    tokenize(side.map(visible), languageOf(path)).forEach((row, i) => tokens.set(side[i], row));
  }
  return tokens;
}

/**
 * Marks the part in which a line differs from the one that it replaces, if that is not most of it.
 * @param {Token[]} tokens
 * @param {Token[]} other
 * @returns {Token[]}
 */
export function markChange(tokens, other) {
  const [mine, theirs] = [tokens, other].map((line) => line.map((token) => token.text).join('').match(/[\p{L}\p{N}_]+|./gsu) ?? []);
  const shortest = Math.min(mine.length, theirs.length);
  let [before, after] = [0, 0];
  while (before < shortest && mine[before] === theirs[before]) before++;
  while (before + after < shortest && mine.at(-1 - after) === theirs.at(-1 - after)) after++;
  if (before + after < Math.max(mine.length, theirs.length) / 3) return tokens;

  const [from, to] = [before, mine.length - after].map((words) => mine.slice(0, words).join('').length);
  let offset = 0;
  return tokens.flatMap(({ text, kind }) => {
    const [start, end] = [Math.max(0, from - offset), Math.max(0, to - offset)];
    offset += text.length;
    return [{ text: text.slice(0, start), kind }, { text: text.slice(start, end), kind, changed: true }, { text: text.slice(end), kind }];
  });
}

/** @param {Token[]} tokens */
export const paint = (tokens) => tokens.map(({ text, kind, changed }) => text && (kind || changed ? h(changed ? 'mark' : 'span', kind, text) : text));
