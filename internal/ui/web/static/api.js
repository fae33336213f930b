// The JSON API, as docs/api.md describes it.

/** @typedef {'done' | 'landing' | 'review' | 'running' | 'asking' | 'blocked' | 'ready' | 'waiting' | 'dropped'} State */
/** @typedef {{usd: number, tokens: number, seconds: number}} Usage */
/** @typedef {{id: string, agent: string, model?: string, started_at: string, ended_at?: string, outcome?: string, detail?: string, usage?: Usage, prompts?: string[], machine?: string}} Attempt */
/** @typedef {{id: string, text: string, by?: string, at: string, status: 'pending' | 'delivered' | 'dismissed'}} Message */
/** @typedef {{id: string, title: string, status: string, state: State, detail?: string, phase?: number, agent?: string, needs: string[], steps?: number, steps_done?: number, runner?: string, usage: Usage, attempts: Attempt[], landing_since?: string, needs_approval?: boolean, commit?: string, messages?: Message[], message_warning?: string}} Task */
/** @typedef {{id: string, plan: string, task: string, agent: string, question: string, type: 'open' | 'yes_no' | 'choice', choices?: string[]}} Question */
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
 * @property {string} [edits]
 * @property {{task: string, number: number, url: string, on?: string[], depth: number, review_next?: boolean}[]} [pull_requests]
 */
/** @typedef {{id: string, title: string, file: string, job?: boolean, state: State, done: number, total: number, spent: Usage, next: string}} Entry */
/** @typedef {{plan: string, task?: string, text: string, command: string, state?: State, question?: string, unreadable?: boolean}} Need */
/** @typedef {{id: string, plan: string, running?: boolean, failed?: boolean, lines?: string[], merges?: string[]}} Shipping */
/**
 * @typedef {object} Repository
 * @property {Entry[]} entries
 * @property {Need[]} needs_you
 * @property {Question[]} questions
 * @property {string} [nearest]
 * @property {boolean} [offline]
 * @property {string[]} [queued]
 * @property {string[]} [refused]
 * @property {Shipping[]} [ships]
 * @property {string} revision
 * @property {string} drafts
 */
/** @typedef {{queued: boolean, state?: State, detail?: string, outcome?: string, lines?: string[]}} Change A change that is queued has not left this clone. */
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
/** @typedef {{level: string, changed_tests: string[], commands: string[], old_tests?: string, new_tests?: string, failure?: string, agreed_by?: string}} Evidence */

/** @typedef {{id: string, title: string, state: State, detail?: string, summary?: string, size: Size, usage: Usage, warnings?: string[], evidence?: Evidence, shipped?: boolean, repo?: string, paths?: string[]}} TaskSummary */
/** @typedef {{repo?: string, name: string, default: string, size: Size, behind: number, conflicts?: string[], shipped: boolean, ships: boolean, pull_request?: string}} Branch */
/** @typedef {{plan: string, needs_you: Need[], tasks: TaskSummary[], branches: Branch[], next: string[]}} Summary */
/** @typedef {{path: string, old_path?: string, status: string, added: number, removed: number, binary?: boolean, old_mode?: string, mode?: string}} FileChange */
/** @typedef {{repo?: string, task?: string, branch?: string, base: string, tip: string, files: FileChange[]}} Diff */
/** @typedef {{old?: number, new?: number, text: string, no_newline?: boolean}} Line */
/** @typedef {{hunks: {heading?: string, lines: Line[]}[], too_large?: boolean}} Patch */
/** @typedef {{path: string, line: number, removed: boolean, code: string, text: string}} LineComment */
/** @typedef {{path: string, line: number}} Place */
/** @typedef {LineComment & {id: string, task: string, round_ended?: boolean, repo?: string, commit: string, at?: Place}} Draft */
/** @typedef {{text: string, comments: LineComment[], drafts: string[]}} Remarks */

/** @type {State[]} */
export const states = ['done', 'landing', 'review', 'running', 'asking', 'blocked', 'ready', 'waiting', 'dropped'];

/** The plan that the page's address names, or '' for the nearest. */
export const namedPlan = new URLSearchParams(location.search).get('plan') ?? '';

/**
 * @param {string} path It is about the page's plan, unless it names another.
 * @param {object} [body] Makes it a POST.
 */
async function request(path, body, keepalive = false) {
  const url = new URL(`api/${path}`, location.href);
  if (namedPlan && !url.searchParams.has('plan')) url.searchParams.set('plan', namedPlan);
  const post = { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(body), keepalive };
  const response = await fetch(url, body && post).catch(() => Promise.reject(new Error('bloom view cannot be reached')));
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

/** @type {<T>(path: string, body?: object) => Promise<T>} */
const call = async (path, body) => (await request(path, body)).json();

/** @type {(path: string, body: object) => Promise<Change>} */
async function change(path, body) {
  const response = await request(path, body);
  return { ...(await response.json()), queued: response.headers.has('Bloom-Queued') };
}

const quote = encodeURIComponent;

/** @type {() => Promise<Plan>} */
export const plan = () => call('plan');
/** @type {(id: string) => Promise<TaskDetails>} */
export const task = (id) => call(`task?id=${quote(id)}`);
/** @type {(id: string, attempt: number) => Promise<{text: string, found: boolean, truncated: boolean}>} */
export const log = (id, attempt) => call(`task/log?id=${quote(id)}&attempt=${attempt}`);
/** @type {(id: string) => Promise<{agent: string, text: string, prompts: string[], unset: string[]}>} */
export const compiledPrompt = (id) => call(`task/prompt?id=${quote(id)}`);
/** @type {(id: string, action: 'retry' | 'stop', plan?: string) => Promise<Change>} */
export const steer = (id, action, plan = namedPlan) => change(`task/${action}?${new URLSearchParams({ id, plan })}`, {});
/** @type {(id: string, commit: string) => Promise<Change>} */
export const approve = (id, commit) => change(`task/approve?id=${quote(id)}`, { commit });
/** @type {(id: string, text: string) => Promise<Change>} */
export const interject = (id, text) => change(`task/interject?id=${quote(id)}`, { text });
/** @type {(question: Question, answer: string) => Promise<Change>} */
export const answer = ({ id, plan }, answer) => change(`questions/${quote(id)}/answer?plan=${quote(plan)}`, { answer });

/** @type {() => Promise<Summary>} */
export const summary = () => call('summary');
/** @type {(id: string) => Promise<Diff[]>} */
export const diffs = (id) => call(`diff?id=${quote(id)}`);
/** @type {(diff: Diff, file: FileChange, context: number) => Promise<Patch>} */
export const patch = ({ repo = '', base, tip }, { path, old_path = '' }, context) =>
  call(`diff/file?${new URLSearchParams({ repo, base, tip, path, old_path, context: String(context) })}`);
/** @type {(diff?: Diff) => Promise<Draft[]>} */
export const drafts = (diff) => call(`drafts?${diff ? new URLSearchParams({ repo: diff.repo ?? '', base: diff.base, tip: diff.tip }) : ''}`);
/**
 * A browser finishes a small request even if the page closes.
 * @type {(draft: Draft, previous: string) => Promise<Draft>}
 */
export const saveDraft = async (draft, previous) => (await request('drafts', { ...draft, previous }, draft.text.length + previous.length < 10_000)).json();
/** @type {(id: string, remarks: Remarks) => Promise<Change>} */
export const amend = (id, remarks) => change(`task/amend?id=${quote(id)}`, remarks);
/** @type {(id: string) => Promise<{outcome: string}>} */
export const previewAmendment = (id) => call(`task/amend/preview?id=${quote(id)}`, {});
/** @type {(id: string, remarks: Remarks, drop: boolean) => Promise<Change>} */
export const reject = (id, remarks, drop) => change(`task/reject?id=${quote(id)}`, { ...remarks, drop });
/** @type {(id: string, drop: boolean) => Promise<{lines: string[]}>} */
export const previewRejection = (id, drop) => call(`task/reject?id=${quote(id)}`, { dry_run: true, drop });
/** @type {() => Promise<{land: string, pr: boolean, unfinished?: string[], landed: Record<string, string>, lines: string[]}>} */
export const previewShip = () => call('ship/preview', {});
/** @type {(how: {pr: boolean, land: string, partial: boolean, landed: Record<string, string>}) => Promise<unknown>} */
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
 * Follows the repository, through the one stream that all tabs share.
 * @param {(repository: Repository) => void} onNews
 * @param {(message: string) => void} onTrouble
 */
export function follow(onNews, onTrouble) {
  /** @param {MessageEvent<{repository?: string, trouble?: string}>} message */
  const receive = ({ data }) => {
    if (data.repository) onNews(JSON.parse(data.repository));
    if (data.trouble) onTrouble(data.trouble);
  };
  new BroadcastChannel(new URL('.', location.href).pathname).onmessage = receive;
  new SharedWorker('stream.js').port.onmessage = receive;
}

/**
 * Returns a function that keeps something fresh. That calls load when its key changes or the last
 * reading is too old, and never twice at once. So a load that has failed is also tried again.
 * @param {() => Promise<void>} load
 * @returns {(key: string, freshMilliseconds: number) => void}
 */
export function refresher(load) {
  let [loaded, wanted, readAt, loading] = ['', '', 0, false];
  return async function refresh(key, freshMilliseconds) {
    wanted = key;
    if (loading || (key === loaded && Date.now() - readAt < freshMilliseconds)) return;
    [loaded, loading] = [key, true];
    await load().finally(() => ([readAt, loading] = [Date.now(), false]));
    refresh(wanted, freshMilliseconds);
  };
}
