package document

import (
	"slices"

	"github.com/qstream-hpc/qstream/internal/job"
)

type storageField struct {
	name string
	item job.Item
}

var storageFields = []storageField{
	{"estimated_price_storage_root_size", job.RootDisk},
	{"estimated_price_storage_scratch_size", job.ScratchDisk},
	{"estimated_price_storage_scratch_iops", job.ScratchIOPS},
	{"estimated_price_fsx_lustre", job.Lustre},
}

func (w *writer) bill(bill *job.Bill) {
	for _, price := range bill.Adopted {
		w.float(price.Name, price.Value)
	}
	if bill.Unpriced != nil {
		w.text("unpriced_reason", bill.Unpriced.Error())
		return
	}
	w.storage(bill)
	if bill.OnDemand != nil {
		w.float("estimated_price_ec2_ondemand", bill.OnDemand.Instances)
		w.float("estimated_price_ondemand", bill.OnDemand.Total)
	}
	if bill.Reserved != nil {
		w.float("estimated_price_ec2_reserved", bill.Reserved.Instances)
		w.float("estimated_price_reserved", bill.Reserved.Total)
	}
	w.float("cost", bill.Cost)
	w.text("price_source", string(bill.Source))
}

// storage writes all four fields, or none for a run that has neither instances nor storage.
func (w *writer) storage(bill *job.Bill) {
	isCharged := func(field storageField) bool { return bill.Storage.For(field.item) != 0 }
	if bill.OnDemand == nil && !slices.ContainsFunc(storageFields, isCharged) {
		return
	}
	for _, field := range storageFields {
		if isCharged(field) {
			w.float(field.name, bill.Storage.For(field.item))
		} else {
			w.integer(field.name, 0) // as EDH does
		}
	}
}
