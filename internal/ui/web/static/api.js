// The JSON API, as docs/api.md describes it.

/** @typedef {'done' | 'landing' | 'running' | 'asking' | 'blocked' | 'ready' | 'waiting'} State */
/** @typedef {{usd: number, tokens: number, seconds: number}} Usage */
/** @typedef {{id: string, agent: string, model?: string, started_at: string, ended_at?: string, outcome?: string, detail?: string, usage?: Usage, prompts?: string[]}} Attempt */
/** @typedef {{id: string, title: string, status: string, state: State, detail?: string, phase?: number, agent?: string, needs: string[], steps?: number, steps_done?: number, runner?: string, usage: Usage, attempts: Attempt[]}} Task */
/** @typedef {{id: string, task: string, agent: string, question: string, type: 'open' | 'yes_no' | 'choice', choices?: string[]}} Question */
/** @typedef {{id: string, title: string, budget: {usd?: number, tokens?: number}, spent: Usage, tasks: Task[], critical_path: string[], questions: Question[], revision: string}} Plan */
/**
 * @typedef {object} TaskDetails
 * @property {string} [instructions]
 * @property {string[]} [acceptance_criteria]
 * @property {{id: string, instruction: string, status: string}[]} [steps]
 * @property {string[]} [ai_notes]
 * @property {{question: string, answer: string}[]} [answers]
 * @property {{number: number, url: string}} [pull_request]
 * @property {string} [repo]
 * @property {string} [work_branch]
 * @property {string} [merge_into]
 * @property {string} [model]
 * @property {string[]} [verify]
 * @property {string[]} [scope]
 */
/**
 * @typedef {object} Prompt
 * @property {string} id
 * @property {'dynamic' | 'repository' | 'built-in'} source
 * @property {boolean} archived
 * @property {number} [version]
 * @property {string} [description]
 * @property {string} [created_by]
 * @property {string} [agent]
 * @property {string} [phase]
 * @property {string} [expires_after]
 * @property {string} [stale]
 * @property {string} [changes]
 * @property {string} [stored_at]
 * @property {string[]} [tasks]
 * @property {{reason: string}} [archival]
 */

/** @type {State[]} */
export const states = ['done', 'landing', 'running', 'asking', 'blocked', 'ready', 'waiting'];

/**
 * @template T
 * @param {string} path
 * @param {Record<string, string>} [body] Makes it a POST.
 * @returns {Promise<T>}
 */
async function call(path, body) {
  const post = { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, body && post);
  const result = await response.json();
  if (!response.ok) throw new Error(result.error);
  return result;
}

const quote = encodeURIComponent;

/** @type {(id: string) => Promise<TaskDetails>} */
export const task = (id) => call(`task?id=${quote(id)}`);
/** @type {(id: string, attempt: number) => Promise<{text: string, found: boolean, truncated: boolean}>} */
export const log = (id, attempt) => call(`task/log?id=${quote(id)}&attempt=${attempt}`);
/** @type {(id: string) => Promise<{agent: string, text: string, prompts: string[], unset: string[]}>} */
export const compiledPrompt = (id) => call(`task/prompt?id=${quote(id)}`);
/** @type {(id: string, action: 'retry' | 'stop') => Promise<TaskDetails>} */
export const steer = (id, action) => call(`task/${action}?id=${quote(id)}`, {});
/** @type {(id: string, text: string) => Promise<TaskDetails>} */
export const interject = (id, text) => call(`task/interject?id=${quote(id)}`, { text });
/** @type {(id: string, answer: string) => Promise<Question>} */
export const answer = (id, answer) => call(`questions/${quote(id)}/answer`, { answer });
/** @type {() => Promise<Prompt[]>} */
export const prompts = () => call('prompts');
/** @type {(id: string, version?: number) => Promise<Prompt & {content: string}>} */
export const prompt = (id, version) => call(`prompts/${quote(id)}?version=${version ?? ''}`);
/** @type {(id: string) => Promise<Prompt[]>} */
export const promptHistory = (id) => call(`prompts/${quote(id)}/history`);
/** @type {(id: string, to: number) => Promise<{diff: string}>} */
export const promptDiff = (id, to) => call(`prompts/${quote(id)}/diff?to=${to}`);
/** @type {(id: string) => Promise<{path: string}>} */
export const deploy = (id) => call(`prompts/${quote(id)}/deploy`, {});

/**
 * Follows the plan. The browser reconnects by itself.
 * @param {(plan: Plan) => void} onPlan
 * @param {(message: string) => void} onTrouble
 */
export function follow(onPlan, onTrouble) {
  const events = new EventSource('api/events');
  events.addEventListener('plan', (event) => onPlan(JSON.parse(event.data)));
  events.addEventListener('problem', (event) => onTrouble(JSON.parse(event.data).error));
  events.addEventListener('error', () => onTrouble('Not connected, so this may be out of date. Is bloom view still running?'));
}
