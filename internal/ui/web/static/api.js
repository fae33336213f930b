// The JSON API, as docs/api.md describes it.

/** @typedef {'done' | 'landing' | 'running' | 'asking' | 'blocked' | 'ready' | 'waiting' | 'dropped'} State */
/** @typedef {{usd: number, tokens: number, seconds: number}} Usage */
/** @typedef {{id: string, agent: string, model?: string, started_at: string, ended_at?: string, outcome?: string, detail?: string, usage?: Usage, prompts?: string[], machine?: string}} Attempt */
/** @typedef {{id: string, text: string, by?: string, at: string, status: 'pending' | 'delivered' | 'dismissed'}} Message */
/** @typedef {{id: string, title: string, status: string, state: State, detail?: string, phase?: number, agent?: string, needs: string[], steps?: number, steps_done?: number, runner?: string, usage: Usage, attempts: Attempt[], landing_since?: string, needs_approval?: boolean, messages?: Message[]}} Task */
/** @typedef {{id: string, task: string, agent: string, question: string, type: 'open' | 'yes_no' | 'choice', choices?: string[]}} Question */
/**
 * @typedef {object} Plan
 * @property {string} id
 * @property {string} title
 * @property {{usd?: number, tokens?: number, time?: string}} budget
 * @property {Usage} spent
 * @property {Task[]} tasks
 * @property {string[]} critical_path
 * @property {Question[]} questions
 * @property {string} revision
 * @property {boolean} [offline]
 * @property {string[]} [queued]
 * @property {string} [edits]
 */
/** @typedef {{queued: boolean}} Change A change that is queued has not left this clone. */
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
 * @property {Evidence} [evidence]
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

/** @typedef {{files: number, added: number, removed: number}} Size */
/** @typedef {{level: string, changed_tests: string[], old_tests?: string, agreed_by?: string}} Evidence */

/** @typedef {{id: string, title: string, state: State, detail?: string, summary?: string, size: Size, usage: Usage, warnings?: string[], evidence?: Evidence, repo?: string, paths?: string[]}} TaskSummary */
/** @typedef {{repo?: string, name: string, default: string, size: Size, behind: number, conflicts?: string[], shipped: boolean, ships: boolean, pull_request?: string}} Branch */
/** @typedef {{plan: string, needs_you: {plan: string, task?: string, text: string, command: string}[], tasks: TaskSummary[], branches: Branch[], next: string[]}} Summary */
/** @typedef {{path: string, old_path?: string, status: string, added: number, removed: number, binary?: boolean, old_mode?: string, mode?: string}} FileChange */
/** @typedef {{repo?: string, task?: string, branch?: string, base: string, tip: string, files: FileChange[]}} Diff */
/** @typedef {{old?: number, new?: number, text: string, no_newline?: boolean}} Line */
/** @typedef {{hunks: {heading?: string, lines: Line[]}[], too_large?: boolean}} Patch */
/** @typedef {{path: string, line: number, removed: boolean, code: string, text: string}} LineComment */

/** @type {State[]} */
export const states = ['done', 'landing', 'running', 'asking', 'blocked', 'ready', 'waiting', 'dropped'];

/**
 * @param {string} path
 * @param {object} [body] Makes it a POST.
 */
async function request(path, body) {
  const post = { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, body && post);
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

/** @type {<T>(path: string, body?: object) => Promise<T>} */
const call = async (path, body) => (await request(path, body)).json();

/** @type {(path: string, body: object) => Promise<Change>} */
const change = async (path, body) => ({ queued: (await request(path, body)).headers.has('Bloom-Queued') });

const quote = encodeURIComponent;

/** @type {(id: string) => Promise<TaskDetails>} */
export const task = (id) => call(`task?id=${quote(id)}`);
/** @type {(id: string, attempt: number) => Promise<{text: string, found: boolean, truncated: boolean}>} */
export const log = (id, attempt) => call(`task/log?id=${quote(id)}&attempt=${attempt}`);
/** @type {(id: string) => Promise<{agent: string, text: string, prompts: string[], unset: string[]}>} */
export const compiledPrompt = (id) => call(`task/prompt?id=${quote(id)}`);
/** @type {(id: string, action: 'approve' | 'retry' | 'stop') => Promise<Change>} */
export const steer = (id, action) => change(`task/${action}?id=${quote(id)}`, {});
/** @type {(id: string, text: string) => Promise<Change>} */
export const interject = (id, text) => change(`task/interject?id=${quote(id)}`, { text });
/** @type {(id: string, answer: string) => Promise<Change>} */
export const answer = (id, answer) => change(`questions/${quote(id)}/answer`, { answer });

/** @type {() => Promise<Summary>} */
export const summary = () => call('summary');
/** @type {(id: string) => Promise<Diff[]>} */
export const diffs = (id) => call(`diff?id=${quote(id)}`);
/** @type {(diff: Diff, file: FileChange, context: number) => Promise<Patch>} */
export const patch = ({ repo = '', base, tip }, { path, old_path = '' }, context) =>
  call(`diff/file?${new URLSearchParams({ repo, base, tip, path, old_path, context: String(context) })}`);
/** @type {(id: string, text: string, comments: LineComment[]) => Promise<Change>} */
export const amend = (id, text, comments) => change(`task/amend?id=${quote(id)}`, { text, comments });
/** @type {(id: string, text: string, comments: LineComment[], drop: boolean) => Promise<Change>} */
export const reject = (id, text, comments, drop) => change(`task/reject?id=${quote(id)}`, { text, comments, drop });
/** @type {(id: string) => Promise<{tasks: {id: string, target?: string}[]}>} */
export const previewRejection = (id) => call(`task/reject?id=${quote(id)}`, { dry_run: true });
/** @type {(how: {pr: boolean, land: string, partial: boolean}) => Promise<{default: string, url?: string}[]>} */
export const ship = (how) => call('ship', how);

/**
 * A dynamic and a static prompt may have the same id, so both are needed to name one.
 * @param {Prompt} prompt
 */
export const sourceOf = (prompt) => (prompt.source === 'dynamic' ? 'dynamic' : 'static');

/** @type {() => Promise<Prompt[]>} */
export const prompts = () => call('prompts');
/** @type {(prompt: Prompt, version?: number) => Promise<Prompt & {content: string}>} */
export const prompt = (prompt, version) => call(`prompts/${quote(prompt.id)}?source=${sourceOf(prompt)}&version=${version ?? ''}`);
/** @type {(id: string) => Promise<Prompt[]>} */
export const promptHistory = (id) => call(`prompts/${quote(id)}/history`);
/** @type {(id: string, to: number) => Promise<{diff: string}>} */
export const promptDiff = (id, to) => call(`prompts/${quote(id)}/diff?to=${to}`);
/** @type {(prompt: Prompt) => Promise<{path: string, version?: number, edited?: boolean}[]>} */
export const deployments = (prompt) => call(`prompts/${quote(prompt.id)}/deployments?source=${sourceOf(prompt)}`);
/** @type {(prompt: Prompt) => Promise<{path: string}>} */
export const deploy = (prompt) => call(`prompts/${quote(prompt.id)}/deploy?source=${sourceOf(prompt)}`, {});

/**
 * Follows the plan, through the one stream that all tabs share.
 * @param {(plan: Plan) => void} onPlan
 * @param {(message: string) => void} onTrouble
 */
export function follow(onPlan, onTrouble) {
  /** @param {MessageEvent<{plan?: string, trouble?: string}>} message */
  const receive = ({ data }) => {
    if (data.plan) onPlan(JSON.parse(data.plan));
    if (data.trouble) onTrouble(data.trouble);
  };
  new BroadcastChannel('plan').onmessage = receive;
  new SharedWorker('stream.js').port.onmessage = receive;
}
