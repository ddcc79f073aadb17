package job

// Usage is a user's counts, and the resources that the user holds.
type Usage struct {
	User      string             `json:"user"`
	Running   int                `json:"running"`
	Suspended int                `json:"suspended"`
	Queued    int                `json:"queued"`
	Resources map[string]float64 `json:"resources"`
	// Holdings divide the user's started jobs in the ways that PBS's limits do.
	Holdings []Holding `json:"holdings,omitempty"`
}

// Account is what a job counts against, beside its user.
type Account struct {
	Queue   string `json:"queue"`
	Group   string `json:"group,omitempty"`
	Project string `json:"project,omitempty"`
	// Name is what qsub -A gave.
	Name string `json:"account,omitempty"`
}

// Account is what the job counts against.
func (j *Live) Account() Account {
	return Account{Queue: j.Queue, Group: j.Group, Project: j.Project, Name: j.AccountName}
}

// Holding is what a user's jobs of one account hold, whether or not usage.resources names it.
type Holding struct {
	Account
	Running   int     `json:"running"`
	Resources Amounts `json:"resources,omitempty"`
	// Spare is what whole nodes have beyond their jobs' requests. PBS's limits leave it out.
	Spare Amounts `json:"spare,omitempty"`
}

// IsIdle reports whether the user has no job that is running, suspended or queued.
func (u *Usage) IsIdle() bool { return u.Running == 0 && u.Suspended == 0 && u.Queued == 0 }
