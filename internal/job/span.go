package job

// Span is a stretch of time, from From to just before To.
type Span struct{ From, To int64 }

// Always holds every time that a run can have, and is short enough to be measured without overflow.
var Always = Span{From: -1 << 61, To: 1 << 61}

// Seconds is the span's length.
func (s Span) Seconds() int64 { return s.To - s.From }

// Hours divides in two steps as EDH does, on which the last digit depends.
func (s Span) Hours() float64 { return float64(s.Seconds()) / 60 / 60 }

// Has reports whether an instant lies in the span.
func (s Span) Has(instant int64) bool { return s.From <= instant && instant < s.To }

// Overlap is the time that two spans share. Its length is 0 if they share none.
func (s Span) Overlap(other Span) Span {
	from := max(s.From, other.From)
	return Span{From: from, To: max(from, min(s.To, other.To))}
}

// Touches reports whether a span, or the instant of its end, has any part in a period.
func (s Span) Touches(period Span) bool { return min(s.From, s.To) < period.To && s.To >= period.From }
