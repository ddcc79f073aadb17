package wire

import (
	"encoding/json"

	"github.com/qstream-hpc/qstream/internal/job"
)

// partBytes is about the size of a message that lists jobs.
const partBytes = 512 << 10

// usualBytes fits a topic with Kafka's default limit. Jobs whose texts need escaping
// are much longer than Parts thinks, and the real limit may be unknown.
const usualBytes = 900_000

// Parts cuts a list of jobs, or of pointers to them, into pieces, one for each message.
// The pieces are slices of the list, not copies. An empty list is one piece.
func Parts[Job interface{ EncodedSize() int }](jobs []Job) (parts [][]Job) {
	var first, size int
	for i := range jobs {
		if size > partBytes {
			parts = append(parts, jobs[first:i])
			first = i
			size = 0
		}
		size += jobs[i].EncodedSize()
	}
	return append(parts, jobs[first:])
}

// SnapshotParts fills copies of a part with jobs, so that no notice is longer than room.
// It leaves out the jobs that are too large by themselves.
func SnapshotParts(
	source job.Source, empty SnapshotPart, jobs []job.Live, room int,
) (parts []SnapshotPart, tooLarge []job.Live) {
	empty.Part = len(jobs) // neither number will have more digits
	empty.Parts = len(jobs)
	frame, _ := Encode(Notice{Source: source, Snapshot: &empty}) // strings, integers and a time

	part := empty
	size := len(frame)
	for _, j := range jobs {
		encoded, _ := json.Marshal(&j) // its numbers are finite
		length := len(encoded) + len(",")
		if len(frame)+length > room {
			tooLarge = append(tooLarge, j)
			continue
		}
		if size+length > min(room, partBytes) && len(part.Jobs) > 0 {
			parts = append(parts, part)
			part = empty
			size = len(frame)
		}
		part.Jobs = append(part.Jobs, j)
		size += length
	}
	parts = append(parts, part)
	for i := range parts {
		parts[i].Part = i
		parts[i].Parts = len(parts)
	}
	return parts, tooLarge
}

// MustSplit reports whether an update of this encoded length should go as its two Halves.
func (u *QueueUpdate) MustSplit(length, room int) bool {
	return length > min(room, usualBytes) && u.items() > 1
}

func (u *QueueUpdate) items() int { return len(u.Users) + len(u.Gone) + len(u.Waiting) }

// Halves have the same effect as the update, one after the other. They lack their serial numbers.
func (u *QueueUpdate) Halves() (first, second QueueUpdate) {
	first = *u
	first.More = true
	second = *u
	second.Reset = false
	second.Overspent = nil
	// Readers apply the three lists in this order.
	count := u.items() / 2
	first.Users, second.Users = cutAt(u.Users, count)
	count -= len(first.Users)
	first.Gone, second.Gone = cutAt(u.Gone, count)
	count -= len(first.Gone)
	first.Waiting, second.Waiting = cutAt(u.Waiting, count)
	return first, second
}

func cutAt[T any](items []T, count int) (head, rest []T) {
	count = min(count, len(items))
	return items[:count], items[count:]
}
