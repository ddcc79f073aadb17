package document

import (
	"fmt"
	"strings"

	"github.com/qstream-hpc/qstream/internal/pbs/accounting"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

const secondsPerMonth = 30 * 86400

// storage is the price of a run's disks, in USD.
type storage struct{ root, scratch, iops, lustre float64 }

// addTo, like priceStorage, keeps the order of EDH's arithmetic, on which the last digit depends.
func (s storage) addTo(usd float64) float64 { return usd + s.root + s.scratch + s.iops + s.lustre }

func priceStorage(rates tariff.Storage, d *draft, seconds, nodes float64) (price storage, err error) {
	// amount reads a number, where a size such as 40gb stands for 40.
	amount := func(name string) float64 {
		text := d.value(name)
		if !isSet(text) {
			return 0
		}
		value, unit, ok := accounting.Quantity(text)
		if !ok || value < 0 || unit == accounting.Seconds || unit == accounting.Bytes && name == "scratch_iops" {
			err = fmt.Errorf("%s=%.40s is not an amount", name, text)
		} else if unit == accounting.Bytes {
			value /= gigabyte
		}
		return value
	}
	monthly := func(amount, rate float64) float64 { return float64(amount * rate * seconds / secondsPerMonth * nodes) }

	price.root = monthly(amount("root_size"), rates.GBMonth)
	if size := amount("scratch_size"); size > 0 {
		price.scratch = monthly(size, rates.GBMonth)
		if iops := amount("scratch_iops"); iops > 0 {
			price.scratch, price.iops = monthly(size, rates.ProvisionedGBMonth), monthly(iops, rates.IOPSMonth)
		}
	}
	if createsLustre(d) {
		size := amount("fsx_lustre_size")
		if size == 0 {
			size = rates.LustreDefaultGB
		}
		price.lustre = float64(size * rates.LustreGBHour * (seconds / 3600))
	}
	return price, err
}

// createsLustre is false for a job that mounts an existing file system, which it does not pay for.
func createsLustre(d *draft) bool {
	for _, name := range [...]string{"fsx_lustre", "fsx_lustre_bucket"} {
		if value := d.value(name); isSet(value) {
			return !strings.HasPrefix(value, "fs-")
		}
	}
	return false
}
