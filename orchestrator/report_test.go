package orchestrator

import "testing"

func TestAReportSuggestsShippingOnlyWhenThatIsAllThatIsLeft(t *testing.T) {
	onPlan, onMain := []TaskReport{{Target: "bloom/plan/p"}}, []TaskReport{{Target: "main"}}
	for _, test := range []struct {
		report Report
		want   string
	}{
		{Report{Landed: onPlan}, "review with bloom status and bloom diff, then bloom ship"},
		{Report{Landed: onPlan, partial: true}, "review with bloom status and bloom diff"},
		{Report{Landed: onMain}, "review with bloom status and bloom diff"},
		{Report{Landed: onPlan, Failed: onMain}, "see to the tasks above, then bloom run"},
		{Report{Landed: onPlan, Ready: []string{"a"}}, "bloom run"},
		{Report{}, ""},
	} {
		test.report.Plan = "p"
		if got := test.report.suggestion(); got != test.want {
			t.Errorf("%+v suggests %q, want %q", test.report, got, test.want)
		}
	}
}
