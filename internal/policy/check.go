package policy

import (
	"errors"
	"fmt"
	"go/constant"
	"go/token"
	"go/types"
	"regexp"
)

// What can be wrong with a formula that a site has written or changed.
var (
	ErrIgnored  = errors.New("has no effect in job_sort_formula")
	ErrReversed = errors.New("has the wrong sign in job_sort_formula")
	ErrUnclear  = errors.New("has an effect that qstream cannot work out in job_sort_formula")
)

var formulaName = regexp.MustCompile(`\b[A-Za-z_]\w*`)

// Mentions reports whether a formula, or a list of resources, has the resource as a whole word.
func Mentions(text, resource string) bool {
	return regexp.MustCompile(`\b` + resource + `\b`).MatchString(text)
}

// CheckFormula makes sure that a formula sorts as the configured policies need: lower for a
// higher rung, and higher for a higher owner priority.
func CheckFormula(s Settings, formula string) error {
	var problems []error
	if s.Priority.Policy != NoPolicy {
		problems = append(problems, checkSlope(formula, s.Priority.Resource, falls))
	}
	if s.HasOwners {
		problems = append(problems, checkSlope(formula, s.Owners.Resource, rises))
	}
	return errors.Join(problems...)
}

// A slope is the sign of the change in a formula's result when a resource grows.
type slope int

const (
	falls   slope = -1
	unclear slope = 0
	rises   slope = 1
)

func checkSlope(formula, resource string, wanted slope) error {
	var problem error
	switch found := slopeOf(formula, resource); {
	case found == wanted:
		return nil
	case !Mentions(formula, resource):
		problem = ErrIgnored
	case found == unclear:
		problem = ErrUnclear
	default:
		problem = ErrReversed
	}
	return fmt.Errorf("%s %w (%q)", resource, problem, formula)
}

// slopeOf works the formula out with the resource at 1 and at 2. A formula is Python, whose four
// operations are written as Go's are. One with anything else, such as pow(), is unclear.
func slopeOf(formula, resource string) slope {
	resultAt := func(value string) constant.Value {
		numbers := formulaName.ReplaceAllStringFunc(formula, func(name string) string {
			if name == resource {
				return value
			}
			return "1.0"
		})
		result, err := types.Eval(token.NewFileSet(), nil, token.NoPos, numbers)
		if err != nil || result.Value == nil {
			return constant.MakeUnknown()
		}
		return constant.ToFloat(result.Value)
	}
	low, high := resultAt("1.0"), resultAt("2.0")
	switch {
	case constant.Compare(high, token.GTR, low):
		return rises
	case constant.Compare(high, token.LSS, low):
		return falls
	}
	return unclear
}
