// What is on show lives in the address, so that it can be linked to and gone back from.

/** @typedef {{view: string, task: string, prompt: string, source: string, version: string}} Route */

/** @returns {Route} */
export function route() {
  const query = new URLSearchParams(location.hash.slice(1));
  const get = (/** @type {string} */ name) => query.get(name) ?? '';
  return { view: ['all', 'summary', 'review', 'timeline', 'prompts'].includes(get('view')) ? get('view') : 'graph', task: get('task'), prompt: get('prompt'), source: get('source'), version: get('version') };
}

/** @param {Partial<Route>} changes */
export const linkTo = (changes) => `#${new URLSearchParams(Object.entries({ ...route(), ...changes }).filter(([, value]) => value))}`;

/** @param {Partial<Route>} changes */
export const go = (changes) => void (location.hash = linkTo(changes));

/**
 * A link into any plan or job. One into another plan loads the page anew.
 * @type {(plan: string, place: Partial<Route>) => string}
 */
export const linkInto = (plan, place) => `${plan === document.body.dataset.plan ? '' : `?plan=${encodeURIComponent(plan)}`}${linkTo({ task: '', prompt: '', source: '', version: '', ...place })}`;
