// Package spend keeps what the runs of one partition cost against each budget, as they start and end.
// It reads no clock: a Ledger has the runs that have ended, and Accruals has those that go on.
package spend

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/qstream-hpc/qstream/internal/budget"
	"github.com/qstream-hpc/qstream/internal/lib/floatsum"
)

// inDoubtFor is how long after its end a run can be corrected. The tracker forgets its id by then.
const inDoubtFor = 400 * budget.Day

// adoptedRank is that of a run from EDH's index.
const adoptedRank = 0

var runIDSeed = maphash.MakeSeed()

// Ledger has what the runs that have ended cost. Checkpoints hold its exported fields as they are.
type Ledger struct {
	// Tariff is the digest of the one by which the runs have been priced.
	Tariff string
	// IsSpoiled says that the sums are no longer those of history. They stay until it has been counted again.
	IsSpoiled bool
	// AdoptedUntil is the latest end of a run from EDH's index.
	AdoptedUntil int64
	// Accounts has one for each budget that all runs have been counted against, and for no other.
	Accounts map[budget.Key]*Account
	// Book is the digest of those budgets.
	Book uint64
	// InDoubt has the runs that a later record may yet correct, by id.
	InDoubt map[string]Entry
	// HasRun says that some run has ended, and HasField that one had the budgets' field.
	HasRun, HasField bool

	// counted has a hash of each run, while history is read.
	counted map[uint64]struct{}
	// tidied is the end of the run at which InDoubt was last cleared of what is too old.
	tidied int64
}

// Account is one budget's sum.
type Account struct {
	Spent    floatsum.Sum
	Unpriced int64
	// Days has the part of Spent that falls on each of the latest days, oldest first.
	Days []DaysCost
}

// DaysCost is an amount for the day that begins at some time.
type DaysCost struct {
	Day  int64
	Cost float64
}

// Entry is what one version of a run adds to the accounts.
type Entry struct {
	Rank     int
	End      int64
	Postings []Posting
}

// Posting is an entry's part for one budget.
type Posting struct {
	Key        budget.Key
	Cost       float64
	IsUnpriced bool
	Days       []DaysCost
}

// NewLedger returns one for a history that has no run yet.
func NewLedger(book *budget.Book, tariffDigest string) *Ledger {
	l := &Ledger{Tariff: tariffDigest, Book: book.Digest, Accounts: map[budget.Key]*Account{}}
	for _, b := range book.All {
		l.Accounts[b.Key] = &Account{}
	}
	return l
}

// BeginHistory makes the ledger remember every run, as a statement does. Restored logs
// and adopted documents can repeat runs that the tracker has long forgotten.
func (l *Ledger) BeginHistory() { l.counted = map[uint64]struct{}{} }

// EndHistory forgets them. Whatever could repeat one from now on has history counted again.
func (l *Ledger) EndHistory() {
	l.counted = nil
	maps.DeleteFunc(l.InDoubt, func(_ string, entry Entry) bool { return entry.Rank == adoptedRank })
}

// IsRightFor reports whether the sums that the ledger has are those of history, by the tariff with some digest.
func (l *Ledger) IsRightFor(tariff string) bool { return !l.IsSpoiled && l.Tariff == tariff }

// IsWholeFor also asks that it has a sum for each budget of the book with some digest.
func (l *Ledger) IsWholeFor(book uint64, tariff string) bool {
	return l.Book == book && l.IsRightFor(tariff)
}

// Narrow closes the accounts that a book lacks, since they would miss the runs from now on.
func (l *Ledger) Narrow(book *budget.Book) {
	kept := make(map[budget.Key]*Account, len(book.All))
	l.Book = 0
	for _, b := range book.All {
		if account := l.Accounts[b.Key]; account != nil {
			kept[b.Key] = account
			l.Book += uint64(b.Key)
		}
	}
	l.Accounts = kept
}

// Add counts a version of a run, in place of any of a lower rank.
func (l *Ledger) Add(book *budget.Book, run *Run) {
	for _, id := range run.Settles {
		delete(l.InDoubt, id)
	}
	earlier, isKnown := l.InDoubt[run.ID]
	_, isCounted := l.counted[maphash.String(runIDSeed, run.ID)]
	if isKnown && run.Rank <= earlier.Rank || !isKnown && isCounted {
		return
	}
	switch {
	case run.Rank == adoptedRank:
		l.AdoptedUntil = max(l.AdoptedUntil, run.End)
	case l.counted == nil && l.AdoptedUntil > 0 && run.End <= l.AdoptedUntil: // it may have been adopted too
		l.IsSpoiled = true
	}
	l.post(earlier, -1)
	delete(l.InDoubt, run.ID)

	budgets, hasField := book.Of(run.View)
	l.HasRun = true
	l.HasField = l.HasField || hasField
	entry := run.entry(budgets)
	l.post(entry, +1)
	if l.counted != nil && len(entry.Postings) > 0 {
		l.counted[maphash.String(runIDSeed, run.ID)] = struct{}{}
	}
	if !run.IsFinal && len(entry.Postings) > 0 {
		l.keepInDoubt(run.ID, entry)
	}
}

func (l *Ledger) keepInDoubt(id string, entry Entry) {
	if l.InDoubt == nil {
		l.InDoubt = map[string]Entry{}
	}
	l.InDoubt[id] = entry
	if entry.End-l.tidied < budget.Day {
		return
	}
	// It goes by the earlier of two ends, or one record with the wrong year would make it forget everything.
	agreed := l.tidied
	l.tidied = entry.End
	for id, old := range l.InDoubt {
		if agreed-old.End > inDoubtFor {
			delete(l.InDoubt, id)
		}
	}
}

// post adds an entry to the accounts, or with sign -1 takes it out.
func (l *Ledger) post(entry Entry, sign int64) {
	for _, posting := range entry.Postings {
		account := l.Accounts[posting.Key]
		if account == nil {
			continue
		}
		account.Spent.Add(float64(sign) * posting.Cost)
		if posting.IsUnpriced {
			account.Unpriced += sign
		}
		for _, day := range posting.Days {
			account.addToDay(day.Day, float64(sign)*day.Cost)
		}
	}
}

func (a *Account) addToDay(day int64, cost float64) {
	byDay := func(known DaysCost, day int64) int { return cmp.Compare(known.Day, day) }
	place, found := slices.BinarySearchFunc(a.Days, day, byDay)
	if found {
		a.Days[place].Cost += cost
		return
	}
	a.Days = slices.Insert(a.Days, place, DaysCost{Day: day, Cost: cost})
	const daysKept = budget.PaceDays + 2 // today, and a day on which a fast clock is already
	a.Days = slices.Delete(a.Days, 0, max(len(a.Days)-daysKept, 0))
}

// Sum has no accruing part.
func (a *Account) Sum(now int64) budget.Sum {
	sum := budget.Sum{Spent: a.Spent.Value(), Unpriced: a.Unpriced}
	for _, day := range a.Days {
		if day.Day >= budget.PaceBegins(now) {
			sum.Recent += day.Cost
		}
	}
	return sum
}
