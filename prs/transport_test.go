package prs

import (
	"net/http"
	"testing"
)

func TestAnExpiryThatIsThePresentTimeIsIgnored(t *testing.T) {
	for expiry, counts := range map[string]bool{"2030-05-01 17:00:00 +0500": false, "2030-05-01 12:30:00 UTC": true} {
		header := http.Header{"Date": {"Wed, 01 May 2030 12:00:00 GMT"}}
		header.Set("GitHub-Authentication-Token-Expiration", expiry)
		var through transport
		if through.noteExpiry(header); through.tokenExpiry.IsZero() == counts {
			t.Errorf("%s is noted as %v", expiry, through.tokenExpiry)
		}
	}
}
