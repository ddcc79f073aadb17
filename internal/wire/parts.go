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

func encodedSize(j *job.Live) int {
	const jobBytes, amountBytes, dependencyBytes = 250, 24, 64
	texts := len(j.Select) + len(j.Released)
	return jobBytes + texts + amountBytes*len(j.Resources) + dependencyBytes*len(j.Awaits)
}
