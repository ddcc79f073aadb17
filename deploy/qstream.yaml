# qstream's settings. Remove the # before a key, and before its section, to set it.
# Values are the defaults unless they are called examples. Paths may be relative to this file.
# A variable overrides this file (priority.depth is QSTREAM_PRIORITY_DEPTH), and a flag overrides both.
# Check a change with: qstream doctor --config /etc/qstream/qstream.yaml

# The version of this file's format.
version: 1

# The accounting folder, or one file. Default: from /etc/pbs.conf. Example:
#logs: /var/spool/pbs/server_priv/accounting

# These two name the index, edh_jobs_<cluster>_<scheduler>, and are part of each run's identity: choose them once.
# The default cluster is EDH_CLUSTER_ID, else PBS_SERVER, else "default". Example:
#cluster: hpc1
#scheduler: openpbs-default

# The zone of the log's time stamps. Default: the PBS server's. Example:
#timezone: Europe/Zurich

# Without brokers, "run" uses an embedded one that keeps nothing and reads all logs again at each start. Example:
#brokers: [kafka1.example.org:9092, kafka2.example.org:9092]
#topic_prefix: qstream

# The price book. qstream-prices.timer keeps this example current with AWS's list prices:
#prices: /var/lib/qstream/prices/prices.csv

# The address of the page, the API, /metrics, /healthz and /readyz.
# The systemd units of single stages, other than serve, set an address of their own.
listen: 127.0.0.1:8470

#page:
#  # With a password, the page and the API ask everybody for it.
#  username: qstream
#  # Or QSTREAM_PAGE_PASSWORD. Example:
#  password_file: page-password
#  # How many of the latest runs are kept in memory.
#  runs_kept: 2000000

# The page that "qstream job" asks, in place of reading the logs. Example:
#server: http://qstream.example.org:8470

# One of debug, info, warn and error.
#log_level: info

# Holds the budget of calls to PBS that a host's processes share. Users other than root default to a private folder.
#state_dir: /var/lib/qstream

# The site's own job resources. "setup" declares them, and the page groups spend by them.
#attributes: [edh_application]

#kafka:
#  # Used when the topics are created. 0 lets qstream choose.
#  partitions: 0
#  replication: 0
#  # When a dead copy's work moves to another. The brokers set a minimum.
#  session_timeout: 6s
#  # Naming a file also turns TLS on. The files are examples.
#  tls:
#    enabled: false
#    ca_file: kafka-ca.pem
#    cert_file: kafka-client.pem
#    key_file: kafka-client.key
#    insecure_skip_verify: false
#  # All examples. The password may also come from QSTREAM_KAFKA_SASL_PASSWORD.
#  sasl:
#    mechanism: scram-sha-512  # or plain, scram-sha-256, aws-msk-iam
#    username: qstream
#    password_file: kafka-password
#    aws_region: us-east-1  # for aws-msk-iam

# Without a URL nothing is indexed. All but the switches are examples.
#opensearch:
#  url: https://search.example.org:9200
#  # Either a password, which may also come from QSTREAM_OPENSEARCH_PASSWORD,
#  username: qstream
#  password_file: opensearch-password
#  # or a region, which signs requests with the host's AWS credentials (SigV4).
#  #aws_region: us-east-1
#  tls:
#    enabled: false
#    ca_file: opensearch-ca.pem
#    cert_file: opensearch-client.pem
#    key_file: opensearch-client.key
#    insecure_skip_verify: false

# The producer lists the server's jobs, to correct what the log does not say.
#snapshots:
#  enabled: true
#  interval: 1m

#usage:
#  # Count only these resources. Default: every amount that a job requests. Example:
#  resources: [ncpus, ngpus, lsdyna_licences]
#  # The server's restrict_res_to_release_on_suspend, for use without snapshots. Example:
#  released_on_suspend: [ncpus]

# Priorities for waiting jobs. After a change here, or under gate, nodes or owners, run "qstream setup".
#priority:
#  enabled: false
#  policy: ladder  # or count (the plain count on every job), none (owner priority alone)
#  resource: jobs_running
#  measure: jobs  # what is levelled: jobs, or a resource such as ncpus
#  among: user  # or group, project, account, or a label
#  shares: {physics: 3}  # example; whoever is not named has 1
#  members: members.csv  # example; who may name which project or account
#  over_budget: ignore  # or last, which puts the jobs of whoever is over budget behind all others
#  depth: 2  # how many of each user's first jobs are always ranked
#  skip_queues: [interactive]  # example
#  writer: qalter  # or tclsh, which keeps one connection open
#  calls_per_minute: 340  # connections to PBS; this is also the most
#  dry_run: false  # show the changes and make none

# The gate holds each scheduling cycle until the rungs are current. It turns priorities on.
#gate:
#  enabled: false
#  # Only the sink's account may write here. Under systemd, another folder also needs ReadWritePaths= in the unit.
#  dir: /var/lib/qstream/gate

#nodes:
#  # The host resource that carries a node's classes.
#  resource: nodetype
#  # Example:
#  classes:
#    - name: gpu
#      hosts: ["gpu*", "n[001-018]"]
#      owners: [physics]  # Unix groups
#      queue: gpu  # its jobs default to this class
#  # For report --show utilisation. Without it, the server's nodes are counted. Example:
#  capacity:
#    - {cluster: hpc1, class: gpu, ncpus: 1152}

# Owner priority is on when a class has owners.
#owners:
#  resource: owner_priority
#  member: 100
#  guest: 10
#  first: true  # ownership counts before running jobs

# A running qstream picks up changes to costs and labels. Whatever has a date goes by the start of a run.
#costs:
#  currency: USD  # of the rates below and of every cost
#  # In any other currency, say what a dollar of AWS's prices costs:
#  # usd_rates: [{rate: 0.92}, {rate: 0.90, effective_from: 2026-12-01}]
#  region: us-east-1  # example; picks the rows of a price book that has several regions
#  boot_time: 5m  # added to each run on an instance
#  charge_suspended: true
#  exclusive: held  # a job with whole nodes pays for all of them; or requested
#  storage:  # AWS's, in USD
#    gb_month: 0.08
#    provisioned_gb_month: 0.125
#    iops_month: 0.065
#    lustre_gb_hour: 0.000194
#    lustre_default_gb: 1200
#  # The site's own hardware: a rate for a cluster, a class, a queue, or (with none) the rest. Example:
#  rates:
#    - cluster: hpc1
#      class: gpu
#      queue: gpu
#      effective_from: 2026-12-01
#      core_hour: 0.02
#      gpu_hour: 0.9
#      memory_gb_hour: 0.002
#      node_hour: 0.1
#      resource_hour: {lsdyna_licences: 1.5}
#  # All that match multiply the cost. A label, such as department: physics, can be a condition too. Example:
#  factors:
#    - {cluster: hpc1, queue: low, project: teaching, outcome: failed, effective_from: 2026-12-01, factor: 0.5}

# Who pays, from a CSV file with the columns user, department and perhaps effective_from. Example:
#labels:
#  department: {from: user, file: departments.csv}  # or from group, project or account

# Amounts for periods, from a CSV file with the columns FIELD, amount, from and to. Changes to it are picked up. Example:
#budgets:
#  file: budgets.csv
