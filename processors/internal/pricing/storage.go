package pricing

import (
	"cmp"

	"github.com/qstream-hpc/qstream/internal/job"
	"github.com/qstream-hpc/qstream/internal/tariff"
)

const secondsPerMonth = 30 * 86400

// storageCharges are for the disks and the file system that were made for a run.
func storageCharges(run *job.Run, t *tariff.Tariff) (charges []job.Charge, err error) {
	cloud := &run.Cloud
	if cloud.Unreadable != nil {
		return nil, cloud.Unreadable
	}
	rates := &t.Storage
	instances := fleetOf(run)
	seconds := float64(run.Span().Seconds())
	withBoot := seconds + t.BootTime.Seconds()
	addDisks := func(item job.Item, each, monthly float64) {
		if each > 0 {
			amount := float64(each * monthly * withBoot / secondsPerMonth * instances.booting)
			amount += float64(each * monthly * seconds / secondsPerMonth * instances.up)
			charges = append(charges, job.Charge{Item: item, Amount: amount})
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
		if instances.up == 0 { // otherwise it was made for the earlier start
			seconds = withBoot
		}
		size := cmp.Or(cloud.LustreGB, rates.LustreDefaultGB)
		amount := float64(size * rates.LustreGBHour * (seconds / 3600))
		charges = append(charges, job.Charge{Item: job.Lustre, Amount: amount})
	}
	return charges, nil
}
