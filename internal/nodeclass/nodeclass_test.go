package nodeclass

import (
	"slices"
	"strings"
	"testing"
)

func TestHostHasEachOfItsClassesOnce(t *testing.T) {
	set, err := New(Nodes{Classes: []Class{
		{Name: "new", Hosts: []string{"gpu*", "gpu1"}},
		{Name: "old", Hosts: []string{"n*"}},
		{Name: "big", Hosts: []string{"gpu[1-2]", "fat*"}},
	}})
	if err != nil {
		t.Fatal(err)
	}
	if got := set.Of("gpu1"); !slices.Equal(got, []string{"new", "big"}) {
		t.Errorf("got %v", got)
	}
}

func TestAVnodeHasTheClassesOfItsHost(t *testing.T) {
	set, err := New(Nodes{Classes: []Class{{Name: "first", Hosts: []string{"n1"}}}})
	if err != nil {
		t.Fatal(err)
	}
	for vnode, want := range map[string][]string{"n1[0]": {"first"}, "n2[1]": nil} {
		if got := set.Of(vnode); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", vnode, got, want)
		}
	}
}

func TestABadPatternNamesItsClass(t *testing.T) {
	_, err := New(Nodes{Classes: []Class{{Name: "gpu", Hosts: []string{"n[1-3"}}}})
	if err == nil || !strings.HasPrefix(err.Error(), `nodes.classes: gpu: "n[1-3" is not a host pattern`) {
		t.Errorf("got %v", err)
	}
}

func TestOneOwnedClassTurnsOwnerPriorityOn(t *testing.T) {
	nodes := Nodes{Classes: []Class{{Name: "shared"}}}
	if nodes.HasOwners() {
		t.Error("it is on without owners")
	}
	nodes.Classes = append(nodes.Classes, Class{Name: "owned", Owners: []string{"physics"}})
	if !nodes.HasOwners() {
		t.Error("it is off with an owner")
	}
}
