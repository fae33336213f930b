// A browser opens at most six connections to a server, and a stream holds one for good.
// So this shared worker reads the only stream, and passes it on to every tab.
'use strict';

const tabs = new BroadcastChannel('plan');
/** @type {{plan?: string, trouble?: string}} */
let latest = {};

/** @param {typeof latest} news */
function publish(news) {
  latest = { plan: latest.plan, ...news };
  tabs.postMessage(news);
}

// The browser reconnects by itself.
const stream = new EventSource('api/events');
stream.addEventListener('plan', (event) => publish({ plan: event.data }));
stream.addEventListener('problem', (event) => publish({ trouble: JSON.parse(event.data).error }));
stream.addEventListener('error', () => publish({ trouble: 'Not connected, so this may be out of date. Is bloom view still running?' }));

addEventListener('connect', (event) => /** @type {MessageEvent} */ (event).ports[0].postMessage(latest));
