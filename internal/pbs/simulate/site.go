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
	lsdyna: {
		name: "lsdyna", queue: "normal", instance: "c6i.16xlarge", cores: 32, maxNodes: 2, scratch: 200,
		licence: "lsdyna_lic_mpp", tokens: 32, length: 1.4,
		studies: []string{"frontal_crash", "side_pole", "roof_crush"},
	},
	fluent: {
		name: "fluent", queue: "normal", instance: "hpc6a.48xlarge", cores: 96, maxNodes: 3,
		licence: "ansys_lic_hpc", tokens: 12, length: 1.2,
		studies: []string{"wing_stall", "intake_duct", "rotor_wake"},
	},
	openfoam: {
		name: "openfoam", queue: "normal", instance: "c6i.8xlarge", cores: 16, maxNodes: 4, scratch: 100,
		length: 1.1, arrays: 0.05,
		studies: []string{"hull_drag", "mixer_les", "cabin_airflow"},
	},
	abaqus: {
		name: "abaqus", queue: "normal", instance: "r6i.4xlarge", cores: 8, maxNodes: 1, scratch: 500,
		licence: "abaqus_lic_std", tokens: 12, length: 1,
		studies: []string{"bracket_fatigue", "seal_contact", "cell_swelling"},
	},
	vcs: {
		name: "vcs", queue: "short", instance: "c6i.2xlarge", cores: 4, maxNodes: 1,
		licence: "synopsys_lic_vcs", tokens: 1, length: 0.5, arrays: 0.3,
		studies: []string{"regress_pcie", "regress_ddr", "gate_sim"},
	},
	gromacs: {
		name: "gromacs", queue: "gpu", instance: "g5.4xlarge", cores: 8, maxNodes: 1,
		length: 1.3, arrays: 0.05,
		studies: []string{"membrane_md", "ligand_fep"},
	},
	pytorch: {
		name: "pytorch", queue: "gpu", instance: "g5.4xlarge", cores: 8, maxNodes: 2, scratch: 300,
		length:  1.2,
		studies: []string{"surrogate_train", "defect_detect"},
	},
	python: {
		name: "python", queue: "short", instance: "m6i.xlarge", cores: 2, maxNodes: 1,
		length: 0.4, arrays: 0.25,
		studies: []string{"postprocess", "sweep", "mesh_check"},
	},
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
	hasSubmitted bool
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
