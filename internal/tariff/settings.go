package tariff

import "github.com/qstream-hpc/qstream/internal/nodeclass"

// Settings are what the configuration says of a tariff. The rest is in the files that they name.
type Settings struct {
	Costs Costs
	Nodes nodeclass.Nodes
	// Book is empty without a price book.
	Book string
	// Labels are in the order of their names.
	Labels []LabelSheet
}

// LabelSheet says where a label comes from.
type LabelSheet struct{ Name, Field, File string }

// Files are those that the settings name.
func (s *Settings) Files() (files []string) {
	if s.Book != "" {
		files = append(files, s.Book)
	}
	for _, label := range s.Labels {
		files = append(files, label.File)
	}
	return files
}
