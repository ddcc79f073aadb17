package forget

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/pbs/logfile"
	"github.com/qstream-hpc/qstream/processors"
)

type files = []processors.SentFile

const howToList = "qstream forget with no file lists those that were sent"

// choose fails if any argument names nothing, so that a slip changes nothing.
func choose(ctx context.Context, sent files, options Options) (files, error) {
	isChosen := map[job.FileID]bool{}
	for _, argument := range options.Files {
		named, err := find(ctx, sent, argument)
		if err != nil {
			return nil, err
		}
		for _, file := range named {
			isChosen[file.ID] = true
		}
	}
	isServers := func(file processors.SentFile) bool { return options.Server != "" && file.Server == options.Server }
	if options.Server != "" && !slices.ContainsFunc(sent, isServers) {
		return nil, fmt.Errorf("no file has jobs of server %q; %s", options.Server, howToList)
	}
	return where(sent, func(file processors.SentFile) bool {
		return options.All || isChosen[file.ID] || isServers(file)
	}), nil
}

func where(sent files, isWanted func(processors.SentFile) bool) (wanted files) {
	for _, file := range sent {
		if isWanted(file) {
			wanted = append(wanted, file)
		}
	}
	return wanted
}

// find takes an argument with a slash for a path. Without one, the folder that we are in has no say.
func find(ctx context.Context, sent files, argument string) (files, error) {
	if strings.Contains(argument, "/") {
		return findOnDisk(ctx, sent, argument)
	}
	named := where(sent, func(file processors.SentFile) bool {
		return string(file.ID) == argument || file.Name == argument
	})
	switch len(named) {
	case 0:
		return nil, fmt.Errorf("no file was sent with the id or name %q; %s", argument, howToList)
	case 1:
		return named, nil
	}
	var ids []string
	for _, file := range named {
		ids = append(ids, fmt.Sprintf("%s of server %s", file.ID, file.Server))
	}
	return nil, fmt.Errorf("%d files were sent as %s, so give the id: %s",
		len(named), argument, strings.Join(ids, ", "))
}

// findOnDisk returns every edition of the logs in a file or folder.
func findOnDisk(ctx context.Context, sent files, path string) (files, error) {
	folder := logfile.Folder{Path: path}
	listing, err := folder.List(ctx)
	if err != nil {
		return nil, err
	}
	isListed := map[job.FileID]bool{}
	for _, log := range listing.Logs {
		isListed[log.ID] = true
	}
	found := where(sent, func(file processors.SentFile) bool { return isListed[file.ID.Original()] })
	if len(found) == 0 {
		return nil, fmt.Errorf("%s holds no log that was sent; %s", path, howToList)
	}
	return found, nil
}
