package simulate

import "strconv"

// The order of attributes, and the blank at the end of Q and S, are those of the recordings in testdata/openpbs.

func (c *Cluster) text(parts ...string) {
	for _, part := range parts {
		c.line = append(c.line, part...)
	}
}

func (c *Cluster) number(before string, n int64) {
	c.line = strconv.AppendInt(append(c.line, before...), n, 10)
}

func (c *Cluster) clock(before string, seconds int64) {
	c.text(before)
	if seconds < 10*3600 {
		c.text("0")
	}
	c.number("", seconds/3600)
	minute := byte(seconds / 60 % 60)
	second := byte(seconds % 60)
	c.line = append(c.line, ':', '0'+minute/10, '0'+minute%10, ':', '0'+second/10, '0'+second%10)
}

func (c *Cluster) begin(kind byte, j *job) {
	if second := c.now.Unix(); second != c.stampSecond {
		c.stamp = c.now.AppendFormat(c.stamp[:0], "01/02/2006 15:04:05")
		c.stampSecond = second
	}
	c.line = append(c.line[:0], c.stamp...)
	c.line = append(c.line, ';', kind, ';')
	c.text(j.id, ";")
}

func (c *Cluster) writeQueued(j *job) {
	c.identity('Q', j)
	c.indices(j)
	c.resources(j)
	c.text(" ")
}

func (c *Cluster) writeStarted(j *job) {
	c.identity('S', j)
	c.number(" start=", j.started)
	if j.isArray() {
		c.indices(j)
		c.resources(j)
	} else {
		c.hosts(j)
		c.resources(j)
		c.number(" resource_assigned.ncpus=", j.cores())
	}
	c.text(" ")
}

func (c *Cluster) writeEnded(kind byte, j *job) {
	c.identity(kind, j)
	c.number(" start=", j.started)
	c.hosts(j)
	c.resources(j)
	c.number(" session=", int64(2000+j.host))
	c.number(" end=", c.now.Unix())
	c.number(" Exit_status=", int64(j.exitStatus))
	c.text(" ")
	c.used(j)
	c.number(" run_count=", int64(j.runCount))
}

func (c *Cluster) writeArrayEnded(j *job) {
	c.identity('E', j)
	c.number(" start=", j.started)
	c.resources(j)
	c.number(" session=0 end=", c.now.Unix())
	c.text(" Exit_status=0 run_count=0")
}

func (c *Cluster) writeDeleted(j *job) {
	c.begin('D', j)
	c.text("requestor=", j.user.name, "@", server)
}

func (c *Cluster) writeSuspended(j *job) {
	c.begin('z', j)
	c.used(j)
}

func (c *Cluster) writeResumed(j *job) { c.begin('r', j) }

func (c *Cluster) writeAlter(j *job) {
	c.begin('a', j)
	c.number("Resource_List.jobs_running=", int64(j.rung))
}

func (c *Cluster) identity(kind byte, j *job) {
	c.begin(kind, j)
	c.text("user=", j.user.name, " group=", j.user.group, " project=", j.user.project)
	c.text(" jobname=", j.name, " queue=", j.app.queue)
	c.number(" ctime=", j.created)
	c.number(" qtime=", j.created)
	c.number(" etime=", j.created)
}

func (c *Cluster) indices(j *job) {
	if j.isArray() {
		c.number(" array_indices=1-", int64(j.subjobs))
	}
}

func (c *Cluster) hosts(j *job) {
	cores := int64(j.app.cores)
	separator := " exec_host="
	for node := range j.nodes {
		c.hostName(separator, j.host+node)
		c.number("/0*", cores)
		separator = "+"
	}
	separator = " exec_vnode=("
	for node := range j.nodes {
		c.hostName(separator, j.host+node)
		c.number(":ncpus=", cores)
		c.text(")")
		separator = "+("
	}
}

func (c *Cluster) hostName(before string, host int) {
	c.text(before)
	c.number("ip-10-0-", int64(host/250))
	c.number("-", int64(host%250+4))
}

func (c *Cluster) resources(j *job) {
	app := j.app
	nodes := int64(j.nodes)
	c.text(" Resource_List.base_os=amazonlinux2023 Resource_List.edh_application=", app.name)
	c.text(" Resource_List.efa_support=", strconv.FormatBool(nodes > 1))
	c.text(" Resource_List.force_ri=false Resource_List.ht_support=false")
	c.text(" Resource_List.instance_ami=ami-0a1b2c3d4e5f60718 Resource_List.instance_types=", app.instance)
	c.number(" Resource_List.jobs_running=", int64(j.rung))
	c.text(" Resource_List.keep_ebs=false")
	if app.licence != "" {
		c.text(" Resource_List.", app.licence)
		c.number("=", int64(app.tokens)*nodes)
	}
	c.number(" Resource_List.ncpus=", j.cores())
	c.number(" Resource_List.nodect=", nodes)
	c.text(" Resource_List.place=scatter Resource_List.root_size=40")
	if app.scratch > 0 {
		c.number(" Resource_List.scratch_size=", int64(app.scratch))
	}
	c.number(" Resource_List.select=", nodes)
	c.number(":ncpus=", int64(app.cores))
	c.number(" Resource_List.stack_id=demo-job-", int64(j.number))
	c.text(" Resource_List.subnet_id=subnet-0123456789abcdef0")
}

func (c *Cluster) used(j *job) {
	walltime := c.now.Unix() - j.started - j.suspendedFor
	c.number("resources_used.cpupercent=", j.cpuPercent)
	c.clock(" resources_used.cput=", walltime*j.cpuPercent/100)
	c.number(" resources_used.mem=", j.mem)
	c.number("kb resources_used.ncpus=", j.cores())
	c.number(" resources_used.vmem=", j.mem+j.mem/6)
	c.clock("kb resources_used.walltime=", walltime)
}
