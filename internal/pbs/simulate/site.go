package simulate

import "strconv"

// Prices is a price book for the simulated instance types. The figures are plausible, and not a quotation.
const Prices = `instance_type,usd_per_hour,reserved_usd_per_hour
c6i.2xlarge,0.34,0.22
c6i.8xlarge,1.36,0.90
c6i.16xlarge,2.72,1.80
g5.4xlarge,1.62,1.02
hpc6a.48xlarge,2.88,1.90
m6i.xlarge,0.19,0.13
r6i.4xlarge,1.01,0.67
`

type application struct {
	name, queue, instance string
	cores, maxNodes       int
	scratch               int // GB
	licence               string
	tokens                int     // for each node
	length                float64 // of a run, against Options.RunTime
	arrays                float64 // the share of its jobs that are arrays
	studies               []string
}

const (
	lsdyna = iota
	fluent
	openfoam
	abaqus
	vcs
	gromacs
	pytorch
	python
)

var applications = []application{
	lsdyna:   {"lsdyna", "normal", "c6i.16xlarge", 32, 2, 200, "lsdyna_lic_mpp", 32, 1.4, 0, []string{"frontal_crash", "side_pole", "roof_crush"}},
	fluent:   {"fluent", "normal", "hpc6a.48xlarge", 96, 3, 0, "ansys_lic_hpc", 12, 1.2, 0, []string{"wing_stall", "intake_duct", "rotor_wake"}},
	openfoam: {"openfoam", "normal", "c6i.8xlarge", 16, 4, 100, "", 0, 1.1, 0.05, []string{"hull_drag", "mixer_les", "cabin_airflow"}},
	abaqus:   {"abaqus", "normal", "r6i.4xlarge", 8, 1, 500, "abaqus_lic_std", 12, 1, 0, []string{"bracket_fatigue", "seal_contact", "cell_swelling"}},
	vcs:      {"vcs", "short", "c6i.2xlarge", 4, 1, 0, "synopsys_lic_vcs", 1, 0.5, 0.3, []string{"regress_pcie", "regress_ddr", "gate_sim"}},
	gromacs:  {"gromacs", "gpu", "g5.4xlarge", 8, 1, 0, "", 0, 1.3, 0.05, []string{"membrane_md", "ligand_fep"}},
	pytorch:  {"pytorch", "gpu", "g5.4xlarge", 8, 2, 300, "", 0, 1.2, 0, []string{"surrogate_train", "defect_detect"}},
	python:   {"python", "short", "m6i.xlarge", 2, 1, 0, "", 0, 0.4, 0.25, []string{"postprocess", "sweep", "mesh_check"}},
}

type person struct {
	name, group, project string
	apps                 []int
}

var people = []person{
	{"alice", "structures", "crash-safety", []int{lsdyna, lsdyna, abaqus}},
	{"bob", "fluids", "aero-wing", []int{fluent, openfoam}},
	{"carol", "silicon", "soc-verify", []int{vcs}},
	{"dave", "fluids", "marine-hull", []int{openfoam, openfoam, python}},
	{"erin", "materials", "battery-cell", []int{gromacs, abaqus}},
	{"frank", "structures", "crash-safety", []int{lsdyna, python}},
	{"grace", "data", "surrogates", []int{pytorch, python}},
	{"heidi", "fluids", "aero-wing", []int{fluent, python}},
	{"ivan", "silicon", "soc-verify", []int{vcs, python}},
	{"judy", "materials", "battery-cell", []int{gromacs}},
	{"niaj", "structures", "landing-gear", []int{abaqus}},
	{"olivia", "data", "surrogates", []int{pytorch}},
}

type user struct {
	person
	Usage
	seen bool
}

func newUsers(count int) []*user {
	users := make([]*user, count)
	for i := range users {
		users[i] = &user{person: people[i%len(people)]}
		if i >= len(people) {
			users[i].name += strconv.Itoa(i/len(people) + 1)
		}
	}
	return users
}
