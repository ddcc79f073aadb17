package pricing

import (
	"cmp"

	"github.com/qstream-hpc/qstream/internal/job"
)

const secondsPerMonth = 30 * 86400

// storage is what the disks and the file system that were made for a run cost in USD.
func (p part) storage() (charges job.Charges, err error) {
	cloud := &p.run.Cloud
	if cloud.Unreadable != nil {
		return nil, cloud.Unreadable
	}
	rates := &p.tariff.Storage
	instances := fleetOf(p.run)
	seconds := float64(p.span().Seconds())
	withBoot := seconds + p.bootSeconds()
	addDisks := func(item job.Item, each, monthly float64) {
		if each > 0 {
			months := (float64(withBoot*instances.booting) + float64(seconds*instances.up)) / secondsPerMonth
			amount := float64(each * monthly * withBoot / secondsPerMonth * instances.booting)
			amount += float64(each * monthly * seconds / secondsPerMonth * instances.up)
			charges.Add(job.Charge{Item: item, Quantity: each * months, Rate: monthly, Amount: amount})
		}
	}

	addDisks(job.RootDisk, cloud.RootGB, rates.GBMonth)
	if cloud.ScratchIOPS > 0 {
		addDisks(job.ScratchDisk, cloud.ScratchGB, rates.ProvisionedGBMonth)
		addDisks(job.ScratchIOPS, cloud.ScratchIOPS, rates.IOPSMonth)
	} else {
		addDisks(job.ScratchDisk, cloud.ScratchGB, rates.GBMonth)
	}
	if cloud.CreatesLustre {
		hours := seconds / 3600
		if instances.up == 0 { // otherwise it was made for the earlier start
			hours = withBoot / 3600
		}
		size := cmp.Or(cloud.LustreGB, rates.LustreDefaultGB)
		amount := float64(size * rates.LustreGBHour * hours)
		charges.Add(job.Charge{Item: job.Lustre, Quantity: size * hours, Rate: rates.LustreGBHour, Amount: amount})
	}
	return charges, nil
}
