package agent

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// retryTime reads when a limit ends from a provider's message, as a Unix time, a delay, or a time of day with or without a date.
// It is zero if the message does not say.
func retryTime(message string, now time.Time) time.Time {
	if found := regexp.MustCompile(`\|(\d{10})\b`).FindStringSubmatch(message); found != nil {
		seconds, _ := strconv.ParseInt(found[1], 10, 64)
		return time.Unix(seconds, 0)
	}
	if delay := delayIn(message); delay > 0 {
		return now.Add(delay)
	}
	return clockTimeIn(message, now)
}

// delayIn reads "try again in 2 hours 5 minutes" and its like.
func delayIn(message string) (delay time.Duration) {
	found := regexp.MustCompile(`(?i)(?:try again|retry|resets?) (?:in|after) ((?:[\d.]+ ?[a-z]+,? ?)+)`).FindStringSubmatch(message)
	if found == nil {
		return 0
	}
	units := map[byte]time.Duration{'d': 24 * time.Hour, 'h': time.Hour, 'm': time.Minute, 's': time.Second}
	for _, part := range regexp.MustCompile(`([\d.]+) ?([a-z]+)`).FindAllStringSubmatch(strings.ToLower(found[1]), -1) {
		amount, _ := strconv.ParseFloat(part[1], 64)
		unit := units[part[2][0]]
		if part[2] == "ms" {
			unit = time.Millisecond
		}
		delay += time.Duration(amount * float64(unit))
	}
	return delay
}

// clockTimeIn reads "try again at Oct 9th, 2026 3:45 PM" and "resets 3pm (Europe/Berlin)". With no zone, the time is this machine's, as the CLI's is.
func clockTimeIn(message string, now time.Time) time.Time {
	pattern := regexp.MustCompile(`(?i)(?:try again|resets?)(?: at| on)? ` +
		`(?:(?P<month>[a-z]{3})[a-z]* (?P<day>\d\d?)(?:st|nd|rd|th)?,?(?: (?P<year>\d{4}),?)?(?: at)? )?` +
		`(?P<hour>\d\d?)(?::(?P<minute>\d\d))? ?(?P<half>[ap]m)(?: \((?P<zone>[\w/+-]+)\))?`)
	found := pattern.FindStringSubmatch(message)
	if found == nil {
		return time.Time{}
	}
	part := func(name string) string { return found[pattern.SubexpIndex(name)] }
	number := func(name string) int {
		n, _ := strconv.Atoi(part(name))
		return n
	}
	if zone, err := time.LoadLocation(part("zone")); err == nil && part("zone") != "" {
		now = now.In(zone)
	}
	year, month, day := now.Date()
	named, err := time.Parse("Jan", part("month"))
	hasDate := err == nil
	if hasDate {
		year, month, day = max(year, number("year")), named.Month(), number("day")
	}
	hour := number("hour") % 12
	if strings.EqualFold(part("half"), "pm") {
		hour += 12
	}
	// The message leaves out the seconds, so the limit may last until the end of that minute.
	at := time.Date(year, month, day, hour, number("minute")+1, 0, 0, now.Location())
	switch {
	case at.After(now):
		return at
	case now.Sub(at) < time.Hour: // A time that has only just passed does not mean tomorrow.
		return time.Time{}
	case !hasDate:
		return at.AddDate(0, 0, 1)
	case month == time.January && now.Month() == time.December:
		return at.AddDate(1, 0, 0)
	}
	return time.Time{}
}
