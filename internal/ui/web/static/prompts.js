/** @import {Prompt} from './api.js' */
import { toast } from './actions.js';
import * as api from './api.js';
import { byId, facts, fill, h, messageOf } from './dom.js';
import { dotted } from './format.js';
import { linkTo, route } from './route.js';

const refresh = api.refresher(async () => {
  const wanted = location.hash;
  try {
    const prompts = await api.prompts();
    const { prompt: id, source, version } = route();
    const selected = id ? prompts.find((prompt) => prompt.id === id && (!source || api.sourceOf(prompt) === source)) : prompts[0];
    showList(prompts, selected);
    const content = selected ? await describe(selected, Number(version) || undefined) : [h('p', 'empty', `There is no prompt called ${id}.`)];
    if (wanted === location.hash) fill(byId('prompt'), h('div', '', ...content));
  } catch (error) {
    fill(byId('prompt'), h('p', 'notice blocked', messageOf(error)));
  }
});

/**
 * A deployed copy is a file, which changes without any change to the plan.
 * @param {string} revision
 */
export const showPrompts = (revision) => refresh(revision + location.hash, 3000);

/** @param {Prompt} prompt */
function badge({ source, archived, stale, version }) {
  if (source !== 'dynamic') return h('span', 'badge waiting', source);
  return archived ? h('span', 'badge waiting', 'archived') : stale ? h('span', 'badge asking', 'stale') : h('span', 'badge done', `v${version}`);
}

/** @type {(prompts: Prompt[], selected?: Prompt) => void} */
function showList(prompts, selected) {
  const item = (/** @type {Prompt} */ prompt) => h('a', { href: linkTo({ prompt: prompt.id, source: api.sourceOf(prompt), version: '' }), ariaCurrent: String(prompt === selected) },
    h('strong', '', prompt.id), badge(prompt), h('small', '', prompt.description));
  const dynamic = prompts.filter((prompt) => prompt.source === 'dynamic');
  fill(byId('prompt-list'),
    h('h3', '', 'Dynamic'), ...dynamic.map(item),
    !dynamic.length && h('p', 'muted', 'None yet. Agents store them as they work, and you can with bloom prompt store.'),
    h('h3', '', 'Static'), ...prompts.filter((prompt) => prompt.source !== 'dynamic').map(item));
}

/**
 * @param {Prompt} latest
 * @param {number | undefined} version
 */
async function describe(latest, version) {
  const { id } = latest;
  const isDynamic = latest.source === 'dynamic';
  const [prompt, history, copies] = await Promise.all([api.prompt(latest, version), isDynamic ? api.promptHistory(id) : [], api.deployments(latest)]);
  const number = isDynamic ? (prompt.version ?? 1) : 1;
  const changes = number > 1 && (await api.promptDiff(id, number));
  const deploy = () => api.deploy(latest).then(({ path }) => toast(`Deployed to ${path}`), (error) => toast(messageOf(error), 'failed')).then(() => showPrompts('deployed'));
  const deployed = copies.map((copy) => h('p', '', h('code', '', copy.path), ' ',
    copy.edited ? h('span', 'badge asking', 'edited') : copy.version && h('span', `badge ${copy.version === latest.version ? 'done' : 'asking'}`, `v${copy.version}`)));
  const versionLink = (/** @type {Prompt} */ v) => h('a', { href: linkTo({ prompt: id, version: String(v.version) }), ariaCurrent: String(v.version === number) },
    h('b', '', `v${v.version}`), h('span', '', v.changes ?? (v.version === 1 ? 'First version' : '')),
    h('span', 'muted', dotted(v.created_by, v.stored_at && new Date(v.stored_at).toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' }))));
  return [
    h('div', 'title', h('h2', '', id), badge(latest), latest.source !== 'repository' && !latest.archived &&
      h('button', { className: 'primary', title: 'Copy it to .github/prompts', onclick: deploy }, isDynamic ? `Deploy v${latest.version}` : 'Deploy')),
    prompt.description && h('p', 'muted', prompt.description),
    latest.stale && h('p', 'notice asking', `Stale: ${latest.stale}. The next advance archives it.`),
    latest.archival && h('p', 'notice waiting', `Archived: ${latest.archival.reason}`),
    facts([['Role', prompt.agent], ['Phase', prompt.phase], ['Covers', prompt.tasks?.join(', ')], ['Expires after', prompt.expires_after],
      [latest.source === 'repository' ? 'File' : 'Deployed', deployed.length ? h('div', '', ...deployed) : 'Not in this clone']]),
    history.length && h('section', '', h('h3', '', 'Versions'), h('div', 'versions', ...history.toReversed().map(versionLink))),
    changes && h('section', '', h('h3', '', `Changes from v${number - 1} to v${number}`), diff(changes.diff)),
    h('section', '', h('h3', '', 'File'), h('pre', 'boxed', prompt.content)),
  ];
}

/** @param {string} unified */
function diff(unified) {
  /** @type {Record<string, string | undefined>} */
  const kinds = { '+': 'added', '-': 'removed', '@': 'muted' };
  return h('div', 'boxed diff', ...unified.trimEnd().split('\n').slice(2).map((line) => h('div', `line ${kinds[line[0]] ?? ''}`, line)));
}
