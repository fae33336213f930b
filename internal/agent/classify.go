package agent

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// These are only ever tried on a CLI's own error messages, never on what the
// model or its tools print.
var wording = sync.OnceValue(func() (w struct{ noCredit, badKey, limit, delay, epoch *regexp.Regexp }) {
	const alone = `(?:^|[\s(":\[])`
	w.noCredit = regexp.MustCompile(`(?i)insufficient[_ ](quota|credits|balance)|credit balance is too low`)
	w.badKey = regexp.MustCompile(`(?i)` + alone + `401\b|unauthori[sz]ed|authentication[_ ](failed|error)|not logged in|` +
		`(invalid|incorrect|missing)[_ ](x-)?api[-_ ]?key|api key (is )?(not valid|invalid|missing|expired)`)
	w.limit = regexp.MustCompile(`(?i)` + alone + `429\b|rate[-_ ]?limit|too many requests|usage limit|hit your .{0,20}limit|` +
		`resource[_ ]exhausted|quota exceeded|exhausted your .{0,20}(quota|capacity)`)
	w.delay = regexp.MustCompile(`(?i)(?:try again|retry|resets?) (?:in|after) ((?:[\d.]+ ?[a-z]+,? ?)+)`)
	w.epoch = regexp.MustCompile(`\|(\d{10})\b`)
	return w
})

// classify tells what an error means, by its HTTP status where there is one.
func classify(status int, message string) verdict {
	w := wording()
	switch {
	case status == http.StatusUnauthorized, status == http.StatusPaymentRequired, w.noCredit.MatchString(message):
		return verdict{Unauthorized, message}
	case status == http.StatusTooManyRequests:
		return verdict{RateLimited, message}
	case status >= http.StatusInternalServerError:
	case w.badKey.MatchString(message):
		return verdict{Unauthorized, message}
	case w.limit.MatchString(message):
		return verdict{RateLimited, message}
	}
	return verdict{Failed, message}
}

// retryTime reads "try again in 2 hours 5 minutes" and its like; zero if there is none.
func retryTime(message string, now time.Time) time.Time {
	if found := wording().epoch.FindStringSubmatch(message); found != nil {
		seconds, _ := strconv.ParseInt(found[1], 10, 64)
		return time.Unix(seconds, 0)
	}
	found := wording().delay.FindStringSubmatch(message)
	if found == nil {
		return time.Time{}
	}
	units := map[byte]time.Duration{'d': 24 * time.Hour, 'h': time.Hour, 'm': time.Minute, 's': time.Second}
	var delay time.Duration
	for _, part := range regexp.MustCompile(`([\d.]+) ?([a-z]+)`).FindAllStringSubmatch(strings.ToLower(found[1]), -1) {
		amount, _ := strconv.ParseFloat(part[1], 64)
		unit := units[part[2][0]]
		if part[2] == "ms" {
			unit = time.Millisecond
		}
		delay += time.Duration(amount * float64(unit))
	}
	if delay <= 0 {
		return time.Time{}
	}
	return now.Add(delay)
}
