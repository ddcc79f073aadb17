package api

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/qstream-hpc/qstream/cmd/qstream/internal/report"
	"github.com/qstream-hpc/qstream/cmd/qstream/internal/statement"
)

const (
	// A request that reads all of the raw topic has this long, its wait for another included.
	scanTimeout = 15 * time.Minute
	// mostFields bounds the rows that one request can make, and its filters.
	mostFields  = 4
	mostFilters = 50

	csvType      = "text/csv; charset=utf-8"
	workbookType = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
)

type spendAnswer struct {
	By       []string      `json:"by"`
	From     time.Time     `json:"from,omitzero"`
	To       time.Time     `json:"to,omitzero"`
	Timezone string        `json:"timezone"`
	Currency string        `json:"currency"`
	IsSplit  bool          `json:"split"`
	Rows     []spendRow    `json:"rows"`
	Sum      report.Totals `json:"sum"`
	Doubts   []string      `json:"doubts"`
	paging
}

type spendRow struct {
	Group map[string]string `json:"group"`
	report.Totals
}

func (s *server) spend(r *request) (any, error) {
	options, err := s.grouping(r)
	if err != nil {
		return nil, err
	}
	options.From, options.To, err = r.period()
	split, splitErr := r.choice("split", "false", "true")
	order, orderErr := r.choice("sort", "cost", "idle_core_hours")
	format, formatErr := r.choice("format", "json", "csv")
	if err := cmp.Or(err, splitErr, orderErr, formatErr); err != nil {
		return nil, err
	}
	options.Split = split == "true"
	options.Show = report.Efficiencies()

	made := report.New(options)
	if s.archive.CanFill(made, r.clusters) {
		err = s.archive.Fill(made, r.clusters)
	} else {
		err = s.scan(r, made.Read)
	}
	if err != nil {
		return nil, err
	}
	if format == "csv" {
		var body bytes.Buffer
		err := made.WriteCSV(&body)
		mayBeShort := len(s.doubts(r))+len(made.Doubts(r.now)) > 0
		return download{fileName(spendName(made), format, mayBeShort), csvType, body.Bytes()}, err
	}
	return s.describeSpend(r, made, order), nil
}

// spendName has the period, which the file itself lacks.
func spendName(made *report.Report) string {
	name := "spend"
	if !made.From.IsZero() {
		name += "-from-" + made.From.Format(time.DateOnly)
	}
	if !made.To.IsZero() {
		name += "-before-" + made.To.Format(time.DateOnly)
	}
	return name
}

func (s *server) grouping(r *request) (report.Options, error) {
	options := report.Options{Zone: s.Zone, Currency: s.Tariff().Currency, Labels: s.labels()}
	for field := range strings.SplitSeq(cmp.Or(strings.Join(r.query["by"], ","), "user"), ",") {
		options.By = append(options.By, strings.TrimSpace(field))
	}
	if slices.Contains(options.By, "") || len(options.By) > mostFields || len(r.query["where"]) > mostFilters {
		return options, badRequest("by takes 1 to %d fields, and where at most %d filters", mostFields, mostFilters)
	}
	for _, text := range r.query["where"] {
		filter, err := report.ParseFilter(text)
		if err != nil {
			return options, badRequest("where: %w", err)
		}
		options.Where = append(options.Where, filter)
	}
	return options, nil
}

func (s *server) describeSpend(r *request, made *report.Report, order string) spendAnswer {
	answer := spendAnswer{
		By: made.By, From: made.From, To: made.To, Timezone: s.Zone.String(), Currency: made.Currency,
		IsSplit: made.Split, Rows: []spendRow{}, Sum: made.Total.Totals(),
		Doubts: append(s.doubts(r), made.Doubts(r.now)...),
	}
	rows := made.Rows()
	if order == "idle_core_hours" {
		slices.SortStableFunc(rows, func(a, b *report.Row) int {
			return cmp.Compare(b.IdleCoreHours(), a.IdleCoreHours())
		})
	}
	rows, answer.paging = pageOf(rows, r.paging)
	for _, row := range rows {
		group := map[string]string{}
		for i, field := range made.By {
			group[field] = row.Values[i]
		}
		answer.Rows = append(answer.Rows, spendRow{Group: group, Totals: row.Totals()})
	}
	return answer
}

// scan reads all of the raw topic for a request, after any other that does. It ends if the client goes.
func (s *server) scan(r *request, read func(context.Context, report.Input) error) error {
	in, err := s.archive.Input(r.clusters, r.now)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.Context(), scanTimeout)
	defer cancel()
	// A writer without deadlines needs no later one.
	_ = http.NewResponseController(r.writer).SetWriteDeadline(time.Now().Add(scanTimeout + time.Minute))
	err = s.scanning.do(ctx, func() error { return read(ctx, in) })
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("history could not be read in time; use qstream report or qstream statement")
	}
	return err
}

func (s *server) statement(r *request) (any, error) {
	options, err := s.grouping(r)
	format, formatErr := r.choice("format", "xlsx", "csv")
	if err := cmp.Or(err, formatErr); err != nil {
		return nil, err
	}
	options.From, options.To, err = report.ParseMonth(r.query.Get("month"), s.Zone)
	if err != nil {
		return nil, badRequest("month: %w", err)
	}
	var made *statement.Statement
	err = s.scan(r, func(ctx context.Context, in report.Input) (err error) {
		made, err = statement.Make(ctx, options, in, format == "xlsx")
		return err
	})
	if err != nil {
		return nil, err
	}

	mayBeShort := made.Shortfall().Err() != nil || len(s.doubts(r)) > 0
	name := fileName("statement-"+options.From.Format("2006-01"), format, mayBeShort)
	var body bytes.Buffer
	if format == "csv" {
		err = made.WriteCSV(&body)
		return download{name, csvType, body.Bytes()}, err
	}
	err = made.WriteWorkbook(&body)
	return download{name, workbookType, body.Bytes()}, err
}
