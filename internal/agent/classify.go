package agent

import (
	"net/http"
	"regexp"
	"sync"
)

// outage is how a turn ends while it is being judged if the provider is down. A [Result] gives it as RateLimited, with Outage set.
const outage Outcome = "outage"

// These are only ever tried on a CLI's own error messages, never on what the
// model or its tools print.
var wording = sync.OnceValue(func() (w struct{ account, badKey, limit, down *regexp.Regexp }) {
	const alone = `(?:^|[\s(":\[])`
	w.account = regexp.MustCompile(`(?i)insufficient[_ ](quota|credits|balance)|credit balance is too low|out of credits|billing_error|` +
		`hit your spend cap|quota exceeded\. check your plan|token could not be refreshed|(account|organization) (has been|is) (disabled|deactivated|suspended)`)
	w.badKey = regexp.MustCompile(`(?i)` + alone + `401\b|unauthori[sz]ed|authentication[_ ](failed|error)|not logged in|` +
		`(invalid|incorrect|missing)[_ ](x-)?api[-_ ]?key|api key (is )?(not valid|invalid|missing|expired)|oauth token (has )?(expired|been revoked|revoked)`)
	w.limit = regexp.MustCompile(`(?i)` + alone + `429\b|rate[-_ ]?limit|too many requests|usage limit|hit your .{0,20}limit|` +
		`resource[_ ]exhausted|quota exceeded|exhausted your .{0,20}(quota|capacity)`)
	w.down = regexp.MustCompile(`(?i)(http|status|code|error)"?:? ?\(?(50[0234]|52\d)\b|overloaded|at capacity|high demand|` +
		`internal server error|server[_ ]error|bad gateway|(service|temporarily) unavailable|gateway time-?out|` +
		`connection (error|reset|refused|closed|failed|lost|dropped)|(unable to|cannot|could not|failed to) connect|network (error|is unreachable)|` +
		`stream disconnected|error sending request|socket (hang up|connection was closed)|other side closed|fetch failed|request timed out|` +
		`\bE(CONN(RESET|REFUSED)|TIMEDOUT|NOTFOUND|AI_AGAIN|NETUNREACH)\b`)
	return w
})

// classify tells what an error means: a problem with the account, a limit, an outage, or a failure of the turn itself.
// It goes by the HTTP status where there is one.
func classify(status int, message string) verdict {
	w := wording()
	outcome := Failed
	switch {
	case status == http.StatusUnauthorized, status == http.StatusPaymentRequired, w.account.MatchString(message):
		outcome = Unauthorized
	case status == http.StatusTooManyRequests:
		outcome = RateLimited
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout:
		outcome = outage
	case w.badKey.MatchString(message):
		outcome = Unauthorized
	case w.limit.MatchString(message):
		outcome = RateLimited
	case status < http.StatusBadRequest && w.down.MatchString(message):
		outcome = outage
	}
	return verdict{outcome, message}
}

// blamesProvider reports whether the cause lies with the provider or the account, and not with the agent.
func (v verdict) blamesProvider() bool {
	return v.outcome == RateLimited || v.outcome == outage || v.outcome == Unauthorized
}
