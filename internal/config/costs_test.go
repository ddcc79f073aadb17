package config_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/qstream-hpc/qstream/internal/tariff"
	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestATariffIsReadWithItsDatesAndLabels(t *testing.T) {
	cfg := mustLoad(t, `
costs:
  currency: eur
  usd_rates: [{rate: 0.92}, {rate: 0.9, effective_from: "1.12.2026"}]
  factors: [{department: R&D, queue: low, factor: 0, effective_from: 2026-12-01T06:00:00+01:00}]
labels: {department: {from: user, file: people.csv}}
`)
	testenv.Equal(t, "the currency", cfg.Costs.Currency, "EUR")
	testenv.Equal(t, "a date", cfg.Costs.USDRates[1].From.String(), "2026-12-01")
	const factor = "the factor for queue low, department R&D from 2026-12-01T05:00:00Z"
	testenv.Equal(t, "the factor", cfg.Costs.Factors[0].String(), factor)
	beside := filepath.Join(filepath.Dir(cfg.File), "people.csv")
	sheet := tariff.LabelSheet{Name: "department", Field: "user", File: beside}
	testenv.Equal(t, "the labels", cfg.Tariff().Labels, []tariff.LabelSheet{sheet})
}

func TestATariffThatCouldMakeAWrongBillIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"costs: {currency: €}":                                         "three letters",
		"costs: {usd_rates: [{rate: 0.9}]}":                            "costs.currency, which is USD",
		"costs: {currency: EUR, usd_rates: [{rate: 1}, {rate: 2}]}":    "the same effective_from",
		"costs: {currency: EUR, usd_rates: [{rate: 0,9}]}":             "decimal comma",
		"costs: {rates: [{core_hour: 1, effective_from: 01/12/2026}]}": "only one way",
		"costs: {rates: [{core_hour: 1, effective_from: }]}":           "has no value",
		"costs: {rates: [{core_hour: 1}, {core_hour: 2}]}":             "give the later an effective_from",
		"costs: {factors: [{queue: low}]}":                             "has no factor",
		"costs: {factors: [{queue: '', factor: 2}]}":                   "would apply to every run",
		"costs: {factors: [{queue: low, factor: 0,5}]}":                "decimal comma",
		"costs: {factors: [{queue: low, factor: 50%}]}":                "is not a number",
		"costs: {factors: [{qeue: low, factor: 2}]}":                   `unknown key "qeue"`,
		"costs: {factors: [{outcome: Lost, factor: 0}]}":               "is not one of completed",
		"costs: {factors: [{factor: 2}, {factor: 3}]}":                 "is given twice",
		"labels: {project: {from: user, file: a}}":                     "the name of a field",
		"labels: {team: {from: users, file: a}}":                       "is not one of user",
		"labels: {team: {from: user}}":                                 "name its sheet",
		"nodes: {capacity: [{class: gpu, ncpus: 8}]}":                  "is not in nodes.classes",

		"costs: {rates: [{core_hour: 1, gpu_hour: 9}, {core_hour: 2, effective_from: 2026-12-01}]}": "has no gpu_hour",
	} {
		_, err := load(t, text)
		testenv.Contains(t, fmt.Sprint(err), want)
	}
}
