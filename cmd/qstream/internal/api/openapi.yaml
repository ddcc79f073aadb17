openapi: 3.1.0
info:
  title: qstream
  version: "1"
  description: |
    Jobs, usage, spend and budgets of PBS clusters. All is read-only. Within version 1, fields are only added.
    Times are in the server's zone. One that is asked for is a month (2026-11), a day (2026-11-24) or a time
    (2026-11-24T14:00), in that zone unless it has an offset. Without `cluster`, an answer is of all clusters.
    A parameter that a path does not take is refused.
servers: [{url: /api/v1}]
security: [{}, {password: []}]

paths:
  /status:
    get:
      summary: The server's settings, its clusters, and how each stage fares
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /usage:
    get:
      summary: What each cluster and each user holds now, the busiest user first
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/scheduler"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/user"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Usage"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /jobs:
    get:
      summary: Jobs that run, newest first; then those that wait, in their order; then runs that have ended, latest first
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/scheduler"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/user"
        - $ref: "#/components/parameters/project"
        - {name: state, in: query, schema: {enum: [all, running, suspended, queued, held, finished], default: all}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Jobs"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /jobs/{id}:
    get:
      summary: One job, in any state. Of several with the number, the one that was submitted last
      parameters:
        - {name: id, in: path, required: true, description: "As in 123, 123.server, 123[] or 123[4]", schema: {type: string}}
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/scheduler"
        - {name: submitted, in: query, description: Take the job that had the number at this time, schema: {type: string}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /spend:
    get:
      summary: What `qstream report` gives, for the runs that ended in a period
      description: |
        It is quick for the fields cluster, scheduler, user, group, project, account, queue, outcome, unpriced_reason,
        end_day and end_month, and for labels and attributes. Any other field, `split`, or a period from before the runs
        that the server keeps, reads all of the raw topic. One such request is served at a time.
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/scheduler"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/by"
        - $ref: "#/components/parameters/where"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - {name: split, in: query, description: Divide runs by the time used, schema: {type: boolean, default: false}}
        - {name: sort, in: query, description: "The largest first. By cost, a first field that is a period goes in order of time", schema: {enum: [cost, idle_core_hours], default: cost}}
        - {name: format, in: query, description: CSV has all rows and the total, schema: {enum: [json, csv], default: json}}
      responses:
        "200":
          description: OK
          content:
            application/json: {schema: {$ref: "#/components/schemas/Spend"}}
            text/csv: {}
        default: {$ref: "#/components/responses/Refusal"}
  /statement:
    get:
      summary: What `qstream statement` gives, as a file. It reads all of the raw topic
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/scheduler"
        - {name: month, in: query, required: true, schema: {type: string, examples: [2026-11]}}
        - $ref: "#/components/parameters/by"
        - $ref: "#/components/parameters/where"
        - {name: format, in: query, schema: {enum: [xlsx, csv], default: xlsx}}
      responses:
        "200":
          description: The file's name ends in -may-be-short if the total may be
          content:
            application/vnd.openxmlformats-officedocument.spreadsheetml.sheet: {}
            text/csv: {}
        default: {$ref: "#/components/responses/Refusal"}
  /activity:
    get:
      summary: Cores in use and waits, by hour, day or month. The default period is the last seven days
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/scheduler"
        - $ref: "#/components/parameters/user"
        - $ref: "#/components/parameters/project"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Activity"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /budgets:
    get:
      summary: The balances of budgets, those of which most is used first
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/offset"
        - {name: value, in: query, description: "Only those of this project, or whatever they go by", schema: {type: string}}
        - {name: period, in: query, schema: {enum: [all, present], default: all}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Budgets"}}}}
        default: {$ref: "#/components/responses/Refusal"}

components:
  securitySchemes:
    password: {type: http, scheme: basic, description: Only where the site has set page.password_file}
  parameters:
    cluster: {name: cluster, in: query, schema: {type: string}}
    scheduler: {name: scheduler, in: query, schema: {type: string}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    offset: {name: offset, in: query, schema: {type: integer, minimum: 0, maximum: 100000, default: 0}}
    user: {name: user, in: query, schema: {type: string}}
    project: {name: project, in: query, schema: {type: string}}
    by: {name: by, in: query, description: "Up to four fields or labels, with commas", schema: {type: string, default: user}}
    where: {name: where, in: query, description: FIELD=VALUE or FIELD!=VALUE, schema: {type: array, maxItems: 50, items: {type: string}}}
    from: {name: from, in: query, schema: {type: string}}
    to: {name: to, in: query, description: The first moment after the period, schema: {type: string}}
  responses:
    Refusal:
      description: 400 for a wrong request, 401 without the password, 404 for an unknown job or cluster, 503 while history cannot be read
      content: {application/json: {schema: {$ref: "#/components/schemas/Refusal"}}}

  schemas:
    Refusal: {type: object, required: [error], properties: {error: &string {type: string}}}
    Time: {type: string, format: date-time}
    Doubts: {description: A sentence for each reason why the figures may be wrong, type: array, items: *string}
    Check:
      type: object
      required: [name, ok, detail]
      properties: {name: *string, ok: &boolean {type: boolean}, detail: *string}
    Status:
      type: object
      required: [now, timezone, currency, simulated, has_budgets, fields, checks, clusters]
      properties:
        now: &time {$ref: "#/components/schemas/Time"}
        timezone: *string
        currency: *string
        simulated: *boolean
        has_budgets: *boolean
        fields: &strings {type: array, items: *string}
        checks: &checks {type: array, items: {$ref: "#/components/schemas/Check"}}
        clusters:
          type: array
          items:
            type: object
            required: [cluster, scheduler, priorities, checks, rejects, latest_rejects]
            properties:
              cluster: *string
              scheduler: *string
              priorities: {enum: ["on", dry_run, "off", silent], description: Silent if the sink has stopped within the last day}
              kept_since: {$ref: "#/components/schemas/Time", description: Only if earlier runs are no longer in memory}
              checks: *checks
              rejects: &integer {type: integer}
              latest_rejects:
                type: array
                items:
                  type: object
                  required: [file, offset, reason, line]
                  properties: {file: *string, offset: *integer, reason: *string, line: *string}
    Usage:
      type: object
      required: [clusters, users, offset, limit, total]
      properties:
        offset: *integer
        limit: *integer
        total: &total {type: integer, description: The length of the whole list}
        users:
          type: array
          items:
            type: object
            required: [cluster, scheduler, user, running, suspended, queued, held, cores, resources]
            properties:
              cluster: *string
              scheduler: *string
              user: *string
              running: *integer
              suspended: *integer
              queued: *integer
              held: *integer
              cores: &number {type: number}
              resources: {type: object, additionalProperties: *number}
        clusters:
          type: array
          items:
            type: object
            required: [cluster, scheduler, running, suspended, queued, held, cores, starts_last_hour, unfair_starts_last_hour, among, measure, next, licences]
            properties:
              cluster: *string
              scheduler: *string
              current: {$ref: "#/components/schemas/Time", description: When the log was last read to its end}
              running: *integer
              suspended: *integer
              queued: *integer
              held: *integer
              cores: *number
              starts_last_hour: *integer
              unfair_starts_last_hour: *integer
              among: *string
              measure: *string
              next:
                description: The first job of each of the next ten holders. Empty where priorities are off
                type: array
                items:
                  type: object
                  required: [job_id, user, holder, held, share, over_budget]
                  properties: {job_id: *string, user: *string, holder: *string, held: *number, share: *number, over_budget: *boolean}
              licences:
                type: array
                items:
                  type: object
                  required: [name, in_use, wanted, holders]
                  properties: {name: *string, in_use: *number, wanted: *number, holders: *strings}
    Jobs:
      type: object
      required: [jobs, doubts, offset, limit, total]
      properties:
        doubts: *strings
        offset: *integer
        limit: *integer
        total: *total
        jobs:
          type: array
          items:
            type: object
            required: [cluster, scheduler, id, user, project, queue, state]
            properties:
              cluster: *string
              scheduler: *string
              id: *string
              name: *string
              user: *string
              project: *string
              queue: *string
              state: {enum: [running, suspended, queued, held, finished]}
              place: {type: integer, description: "Of a queued job in its cluster's whole queue, while priorities are on"}
              outcome: {enum: [completed, failed, deleted, requeued, lost]}
              submitted: *time
              start: *time
              end: *time
              cost: *number
              unpriced_reason: *string
    Charges:
      type: array
      items:
        type: object
        required: [item, quantity, rate, amount]
        properties: {item: *string, quantity: *number, rate: *number, amount: *number}
    Use:
      type: array
      items:
        type: object
        required: [resource, used, requested]
        properties:
          resource: {enum: [cpu, memory, walltime], description: "Memory is in bytes, and the others in seconds"}
          used: &known {type: [number, "null"], description: Null if it is not known}
          requested: *known
    Job:
      type: object
      required: [cluster, scheduler, id, name, user, group, project, queue, state, summary, runs, cost, unpriced, currency, others, notes]
      properties:
        cluster: *string
        scheduler: *string
        id: *string
        name: *string
        user: *string
        group: *string
        project: *string
        queue: *string
        submitted: *time
        state: &state {enum: [queued, held, running, suspended, finished, gone], description: A job that is gone has left the server without a run or without a record}
        summary: *string
        cost: {type: [number, "null"], description: Of all runs so far. Null if all are unpriced}
        unpriced: *integer
        currency: *string
        notes: *strings
        waiting:
          type: object
          required: [place, of, rung, owner_priority, holder, measure, held, share, own_ahead, holder_ahead, over_budget, reasons]
          properties:
            requested: {type: string, description: What it asked for when it was queued}
            place: {type: integer, description: "From 1, or 0 for a held job"}
            of: *integer
            rung: &maybe {type: [integer, "null"]}
            owner_priority: *maybe
            holder: *string
            measure: *string
            held: *number
            share: *number
            own_ahead: *integer
            holder_ahead: *integer
            over_budget: *boolean
            reasons: *strings
            comment: {type: string, description: "The scheduler's own, as it was at commented_at"}
            estimated_start: *time
            commented_at: *time
        array:
          type: object
          required: [subjobs, runs, charges, use]
          properties:
            subjobs: {type: object, description: By state or outcome, additionalProperties: *integer}
            runs: *integer
            charges: &charges {$ref: "#/components/schemas/Charges"}
            use: &use {$ref: "#/components/schemas/Use"}
        runs:
          description: The oldest first. Of a whole array, only the first ten that did not complete
          type: array
          items:
            type: object
            required: [run_id, job_id, outcome, summary, seconds, waited_seconds, hosts, cost, charges, use]
            properties:
              run_id: *string
              job_id: *string
              outcome: {enum: [running, completed, failed, deleted, requeued, lost]}
              summary: *string
              start: *time
              end: *time
              seconds: *integer
              waited_seconds: *maybe
              hosts: *strings
              cost: *known
              unpriced_reason: *string
              charges: *charges
              use: *use
              remarks: *strings
        others:
          description: Jobs that have had the same number
          type: array
          items:
            type: object
            required: [cluster, id, user, state]
            properties: {cluster: *string, id: *string, user: *string, submitted: *time, state: *state}
    Totals:
      type: object
      required: [jobs, core_hours, cost, unpriced, mean_wait_seconds, cpu_efficiency, memory_efficiency, idle_core_hours]
      properties:
        group: {type: object, description: "A row's value of each field. The sum has none", additionalProperties: *string}
        jobs: {type: integer, description: The number of runs}
        core_hours: *number
        cost: {type: [number, "null"], description: Null if all runs are unpriced}
        unpriced: *integer
        mean_wait_seconds: *number
        cpu_efficiency: *known
        memory_efficiency: *known
        idle_core_hours: {type: number, description: "Held and not used, by the runs that tell their CPU time"}
    Spend:
      type: object
      required: [by, timezone, currency, split, rows, sum, doubts, offset, limit, total]
      properties:
        by: *strings
        from: *time
        to: *time
        timezone: *string
        currency: *string
        split: *boolean
        rows: {type: array, items: {$ref: "#/components/schemas/Totals"}}
        sum: {$ref: "#/components/schemas/Totals"}
        doubts: &doubts {$ref: "#/components/schemas/Doubts"}
        offset: *integer
        limit: *integer
        total: *total
    Activity:
      type: object
      required: [step, timezone, cpus, steps, doubts]
      properties:
        step: {enum: [hour, day, month]}
        timezone: *string
        cpus: *known
        doubts: *doubts
        steps:
          type: array
          items:
            type: object
            required: [from, to, mean_cores, utilisation, starts, wait_p50, wait_p95]
            properties:
              from: *time
              to: *time
              mean_cores: *number
              utilisation: *known
              starts: {type: integer, description: "Runs that began in the step, and whose wait is known"}
              wait_p50: *maybe
              wait_p95: *maybe
    Budgets:
      type: object
      required: [budgets, doubts, offset, limit, total]
      properties:
        doubts: *doubts
        offset: *integer
        limit: *integer
        total: *total
        budgets:
          description: Each is a message of the topic qstream.budgets, whose schema describes the fields
          type: array
          items:
            type: object
            required: [schema_version, field, value, at, currency, amount, spent, accruing, forecast, over, unpriced]
            properties:
              schema_version: *integer
              field: *string
              value: *string
              from: *time
              to: *time
              at: *time
              currency: *string
              amount: *number
              spent: *number
              accruing: *number
              forecast: *known
              over: *boolean
              unpriced: *integer
              doubts: *doubts
