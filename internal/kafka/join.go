package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// joinRemedy is empty unless the brokers will refuse every join until somebody changes a setting.
func (b *Bus) joinRemedy(err error) string {
	switch {
	case errors.Is(err, kerr.InvalidSessionTimeout):
		return fmt.Sprintf("kafka.session_timeout is %s; set it between the brokers' "+
			"group.min.session.timeout.ms and group.max.session.timeout.ms", b.sessionTimeout)
	case errors.Is(err, kerr.InconsistentGroupProtocol):
		return "another program uses the group's name; stop it, or give it another group"
	case errors.Is(err, kerr.GroupMaxSizeReached):
		return "run fewer copies, or raise the brokers' group.max.size"
	}
	return ""
}

func (b *Bus) explainJoin(group Group, err error) error {
	if remedy := b.joinRemedy(err); remedy != "" {
		return fmt.Errorf("the brokers refuse to let qstream join group %s: %s (%w)", b.GroupName(group), remedy, err)
	}
	return fmt.Errorf("joining group %s: %w", b.GroupName(group), err)
}

// joinReport tells whether a member is in its group. Outside it, a stage does nothing and would look idle.
type joinReport struct {
	bus    *Bus
	group  Group
	failed atomic.Bool
}

// OnGroupManageError is the client's hook for a join that has failed, or a membership that has ended.
func (r *joinReport) OnGroupManageError(err error) {
	if r.bus.Health == nil {
		return
	}
	problem := r.bus.explainJoin(r.group, err)
	if r.bus.joinRemedy(err) != "" {
		r.bus.faults.warn(problem.Error())
	}
	r.failed.Store(true)
	r.bus.Health.Set(r.name(), problem)
}

func (r *joinReport) clear() {
	if r.failed.Swap(false) {
		r.bus.Health.Set(r.name(), nil)
	}
}

func (r *joinReport) name() string { return "group " + r.bus.GroupName(r.group) }

// CheckJoin returns why the brokers would refuse a new member of a group, and leaves the group as it is.
//
// It asks under a member id that the group has never given out. The brokers look
// at that last, so being unknown means that the rights and the timeout have passed.
func (b *Bus) CheckJoin(ctx context.Context, group Group) error {
	request := kmsg.NewPtrJoinGroupRequest()
	request.Group = b.GroupName(group)
	request.MemberID = "qstream-doctor"
	request.SessionTimeoutMillis = int32(b.sessionTimeout.Milliseconds())
	request.RebalanceTimeoutMillis = request.SessionTimeoutMillis
	request.ProtocolType = "consumer"
	request.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: balancer.ProtocolName()}}
	response, err := request.RequestWith(ctx, b.client)
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err == nil || errors.Is(err, kerr.UnknownMemberID) || errors.Is(err, kerr.GroupIDNotFound) {
		return nil
	}
	return b.explainJoin(group, err)
}
