# The words in which providers state their errors, whichever CLI repeats them. A definition's `errors` come first.
# These are only ever tried on a CLI's own error messages, never on what the model or its tools print.

# These count whatever the HTTP status is. An empty account, for one, may come with the 429 of a passing limit.
certain:
  - {means: unauthorized, match: '(?i)insufficient[_ ](quota|credits|balance)|credit balance is too low|out of (credits|extra usage)|billing_error'}
  - {means: unauthorized, match: '(?i)hit your spend cap|reached your specified .{0,20}usage limits|quota exceeded\. check your plan'}
  - {means: unauthorized, match: '(?i)(token|session)( expired and)? could not be refreshed|(account|organization) (has been|is) (disabled|deactivated|suspended)'}
  - {means: too_long, match: '(?i)(prompt|input|conversation) is too long|context[_ ](length|window)[_ ]exceeded|maximum context length'}
  - {means: too_long, match: '(?i)exceeds? (the |your )?(model.s )?(context (window|limit)|maximum number of tokens)|prompt token count of \d+ exceeds'}

# These count if the status has not settled it.
likely:
  - {means: unauthorized, match: '(?i)(^|[\s(":\[])401\b|(http|status|code|error)"?:? ?\(?402\b|payment required|unauthori[sz]ed|authentication[_ ](failed|error)|not logged in'}
  - {means: unauthorized, match: '(?i)(invalid|incorrect|missing)[_ ](x-)?api[-_ ]?key|api key (is )?(not valid|invalid|missing|expired)|oauth token (has )?(expired|been revoked|revoked)'}
  - {means: rate_limited, match: '(?i)(^|[\s(":\[])429\b|rate[-_ ]?limit|too many requests|usage limit|hit your .{0,20}limit'}
  - {means: rate_limited, match: '(?i)resource[_ ]exhausted|quota exceeded|exhausted your .{0,20}(quota|capacity)'}
  - {means: outage, match: '(?i)(http|status|code|error)"?:? ?\(?(50[0234]|52\d)\b|overloaded|at capacity|high demand'}
  - {means: outage, match: '(?i)internal server error|server[_ ]error|bad gateway|(service|temporarily) unavailable|gateway time-?out'}
  - {means: outage, match: '(?i)connection (error|reset|refused|closed|failed|lost|dropped)|(unable to|cannot|could not|failed to) connect|network (error|is unreachable)'}
  - {means: outage, match: '(?i)stream disconnected|error sending request|socket (hang up|connection was closed)|other side closed|fetch failed|request timed out'}
  - {means: outage, match: '(?i)\bE(CONN(RESET|REFUSED)|TIMEDOUT|NOTFOUND|AI_AGAIN|NETUNREACH)\b'}
