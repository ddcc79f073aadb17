package wire

// partBytes is about the size of a message that lists jobs.
const partBytes = 512 << 10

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
