package api

import (
	"fmt"
	"slices"
	"time"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/archive"
	"github.com/qstream-hpc/qstream/internal/wire"
)

// doubts are the reasons why figures may be wrong that the runs themselves do not show. They are never nil.
func (s *server) doubts(r *request) []string {
	doubts := []string{}
	for _, err := range []error{s.archive.Check(), s.checkTariff(r)} {
		if err != nil {
			doubts = append(doubts, "Note that "+err.Error()+".")
		}
	}
	if len(r.sources) == 0 {
		doubts = append(doubts, "No log has been read.")
	}
	for _, source := range r.sources {
		for _, check := range s.clusters.ChecksOf(source, r.now) {
			if !check.OK && slices.Contains([]string{"Log", "Files", "History"}, check.Name) {
				doubts = append(doubts, fmt.Sprintf("%s of %s: %s.", check.Name, source.Cluster, check.Detail))
			}
		}
	}
	return doubts
}

func (s *server) checkTariff(r *request) error {
	for _, source := range r.sources {
		processor, _ := s.clusters.Report(source, wire.StageProcess)
		if processor.Tariff != "" && processor.Tariff != s.Tariff().Digest {
			return fmt.Errorf("this page has another tariff than the processor of %s, so its amounts may differ from "+
				"the index's; give both the same prices, costs, nodes and labels", source.Cluster)
		}
	}
	return nil
}

// horizon has a doubt if the archive has let go of runs that ended after some time.
func (s *server) horizon(clusters archive.Clusters, from int64) []string {
	since := s.archive.KeptSince(clusters)
	if from >= since {
		return nil
	}
	const format = "This server lacks what was logged before %s; an administrator's qstream job or report reads all."
	return []string{fmt.Sprintf(format, time.Unix(since, 0).In(s.Zone).Format(time.DateTime))}
}

// fileName says in a download's name that it is in doubt, since nothing stands beside a file.
func fileName(name, extension string, mayBeShort bool) string {
	if mayBeShort {
		name += "-may-be-short"
	}
	return name + "." + extension
}
