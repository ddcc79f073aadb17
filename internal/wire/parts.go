package wire

import "github.com/qstream-hpc/qstream/internal/job"

// partBytes is about the size of a message that lists jobs.
const partBytes = 512 << 10

// Parts cuts a list of jobs into pieces, one for each message. An empty list is one piece.
func Parts(jobs []job.Live) (parts [][]job.Live) {
	first, size := 0, 0
	for i := range jobs {
		if size > partBytes {
			parts = append(parts, jobs[first:i])
			first, size = i, 0
		}
		size += encodedSize(&jobs[i])
	}
	return append(parts, jobs[first:])
}

// CutPart is Parts for one piece at a time: it appends copies of the first jobs to part, and returns the others.
func CutPart(part []job.Live, jobs []*job.Live) (_ []job.Live, rest []*job.Live) {
	for size := 0; len(jobs) > 0 && size <= partBytes; jobs = jobs[1:] {
		part = append(part, *jobs[0])
		size += encodedSize(jobs[0])
	}
	return part, jobs
}

func encodedSize(j *job.Live) int {
	const jobBytes, amountBytes, dependencyBytes = 250, 24, 64
	texts := len(j.Select) + len(j.Released)
	return jobBytes + texts + amountBytes*len(j.Resources) + dependencyBytes*len(j.Awaits)
}
