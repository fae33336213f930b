package agent

import (
	_ "embed"
	"net/http"
	"regexp"
	"sync"

	"gopkg.in/yaml.v3"
)

// These outcomes exist only while a turn is being judged.
const (
	// outage becomes RateLimited, with [Result.Outage] set.
	outage Outcome = "outage"
	// tooLong becomes SessionLost.
	tooLong Outcome = "too_long"
)

// causes are what a rule can say of an error. Each is the name of the outcome that it leads to.
var causes = []string{string(Unauthorized), string(RateLimited), string(outage), string(tooLong)}

//go:embed errors.yaml
var commonErrorsFile []byte

var commonErrors = sync.OnceValue(func() (rules struct{ Certain, Likely []lineRule }) {
	if err := yaml.Unmarshal(commonErrorsFile, &rules); err != nil {
		panic(err) // The file is part of the binary, and tests read it.
	}
	for _, list := range [][]lineRule{rules.Certain, rules.Likely} {
		for i := range list {
			list[i].pattern = regexp.MustCompile(list[i].Match)
		}
	}
	return rules
})

// causeIn returns what the first rule that matches a message means, or "".
func causeIn(message string, lists ...[]lineRule) Outcome {
	for _, rules := range lists {
		for _, rule := range rules {
			if rule.pattern.MatchString(message) {
				return Outcome(rule.Means)
			}
		}
	}
	return ""
}

// classify tells what an error means, from its HTTP status, which is 0 if there is none, and from its words.
func (d *Definition) classify(status int, message string) verdict {
	certain, likely := causeIn(message, d.Errors, commonErrors().Certain), causeIn(message, commonErrors().Likely)
	outcome := Failed
	switch {
	case status == http.StatusUnauthorized, status == http.StatusPaymentRequired:
		outcome = Unauthorized
	case certain != "":
		outcome = certain
	case status == http.StatusTooManyRequests:
		outcome = RateLimited
	case status == http.StatusRequestEntityTooLarge:
		outcome = tooLong
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout:
		outcome = outage
	case likely != "" && (likely != outage || status < http.StatusBadRequest): // A provider that has refused a request is not down.
		outcome = likely
	}
	return verdict{outcome, message}
}

// blamesProvider reports whether the cause lies with the provider or the account, and not with the agent.
func (v verdict) blamesProvider() bool {
	return v.outcome == RateLimited || v.outcome == outage || v.outcome == Unauthorized
}
