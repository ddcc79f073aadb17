package verify

import (
	"regexp"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/processors"
)

// findStrays names the raw topic's files that cannot be this server's. AtHand is empty if there are no logs to go by.
func (v *verification) findStrays(atHand map[job.FileID]bool) {
	files := map[job.FileID]processors.SentFile{}
	isOurServer := map[string]bool{}
	for _, file := range v.ledger.Files {
		files[file.ID] = file
		if atHand[file.ID.Original()] {
			isOurServer[file.Server] = true
		}
		if !file.IsForgotten && file.ID.IsAfter(time.Now()) {
			v.differ("the raw topic has %s, which is dated in the future", file.Name)
			if atHand[file.ID.Original()] {
				v.advise("Move " + file.Name + " out of " + v.Logs + ".")
			}
			v.forget(string(file.ID))
		}
	}
	for _, pair := range v.ledger.Overlaps {
		ours, stray := files[pair[0]], files[pair[1]]
		if atHand[stray.ID.Original()] {
			ours, stray = stray, ours
		}
		if !atHand[ours.ID.Original()] || atHand[stray.ID.Original()] {
			v.differ("%s and %s have records of the same time", describe(ours), describe(stray))
			v.needsReplay = true
			v.advise("Of each such two, keep only this cluster's in the folder, and give the other's id to " +
				v.command("forget ID"))
			continue
		}
		v.differ("the raw topic has %s, which is not among the logs, and is of the same time as %s",
			describe(stray), ours.Name)
		if stray.Server != "" && !isOurServer[stray.Server] { // its files of other days must go too
			v.advise("The next command takes each file whose first job is that server's; --dry-run lists them.")
			v.forget("--server " + shellWord(stray.Server))
		} else {
			v.forget(string(stray.ID))
		}
	}
}

func describe(file processors.SentFile) string {
	return file.Name + " (" + string(file.ID) + ", of server " + file.Server + ")"
}

func (v *verification) forget(what string) {
	v.needsReplay = true
	v.advise(v.command("forget", what))
}

var plainWord = regexp.MustCompile(`^[\w/][\w/.-]*$`)

// shellWord quotes text from a log for a command that somebody will paste.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
