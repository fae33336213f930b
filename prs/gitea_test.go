package prs

import (
	"encoding/json"
	"testing"
)

func TestARequestIsSentInASCII(t *testing.T) {
	sent, err := json.Marshal(fields{"body": "é\n\"世😀"})
	if want := `{"body":"\u00e9\n\"\u4e16\ud83d\ude00"}`; string(sent) != want || err != nil {
		t.Errorf("sent %s (%v), want %s", sent, err, want)
	}
}
