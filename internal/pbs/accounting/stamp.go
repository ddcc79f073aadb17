package accounting

import "time"

const stampShape = "00/00/0000 00:00:00;"

// hasStamp reports whether a text begins as a record does, whether or not there is such a date.
func hasStamp(text string) bool {
	if len(text) < len(stampShape) {
		return false
	}
	for i := range len(stampShape) {
		if text[i] != stampShape[i] && (stampShape[i] != '0' || !isDigit(text[i])) {
			return false
		}
	}
	return true
}

// parseStamp is time.Parse for one layout, at a tenth of the cost.
func parseStamp(text string) (time.Time, bool) {
	if !hasStamp(text) {
		return time.Time{}, false
	}
	pair := func(i int) int { return int(text[i]-'0')*10 + int(text[i+1]-'0') }
	month, day, year := time.Month(pair(0)), pair(3), pair(6)*100+pair(8)
	hour, minute, second := pair(11), pair(14), pair(17)
	stamp := time.Date(year, month, day, hour, minute, min(second, 59), 0, time.UTC)
	isDate := stamp.Month() == month && year >= 1970 && year < 9999
	isTime := hour < 24 && minute < 60 && second <= 60
	return stamp, isDate && isTime
}
