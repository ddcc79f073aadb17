# Sample rules for Prometheus. They expect the scrape job to be called qstream.
groups:
  - name: qstream
    rules:
      - alert: QstreamDown
        expr: up{job="qstream"} == 0
        for: 2m
        annotations:
          summary: "{{ $labels.instance }} does not answer. PBS goes on without it."
      - alert: QstreamStageNotReady
        expr: qstream_stage_ready{stage!="history"} == 0
        for: 5m
        annotations:
          summary: "{{ $labels.stage }} on {{ $labels.instance }} cannot do its work. /readyz has the reason."
      - alert: QstreamHistoryAtFault
        expr: max by (cluster, scheduler) (qstream_history_findings) > 0
        annotations:
          summary: "Totals or usage of {{ $labels.cluster }} are short or doubled. For the remedy, see: qstream doctor"
      - alert: QstreamLogNotCurrent
        expr: time() - qstream_process_current_timestamp_seconds > 60
        for: 5m
        annotations:
          summary: "The log of {{ $labels.cluster }} has not been read to its end for a while. Check its producer."
      - alert: QstreamStageBehind
        expr: max by (stage) (qstream_lag_seconds) > 60
        for: 5m
        annotations:
          summary: "{{ $labels.stage }} is more than a minute behind."
      - alert: QstreamRejects
        expr: increase(qstream_process_rejects_total[1h]) > 0 or increase(qstream_opensearch_documents_total{result="rejected"}[1h]) > 0
        annotations:
          summary: "Lines or documents were rejected. See: qstream watch rejects --once"
      - alert: QstreamUnpricedRuns
        expr: increase(qstream_process_unpriced_runs_total[1h]) > 0
        annotations:
          summary: "Runs of {{ $labels.cluster }} have no cost. See: qstream report --by unpriced_reason"
      - alert: QstreamPriceBookBroken
        expr: qstream_process_price_book_broken == 1
        annotations:
          summary: "The price book, the configuration or a sheet of labels cannot be read, and the last good tariff is in use."
      - alert: QstreamBudgetNearlyUsed
        expr: (qstream_budget_spent + qstream_budget_accruing) / qstream_budget_amount >= 0.8 < 1
        annotations:
          summary: "{{ $labels.field }} {{ $labels.value }} has used {{ $value | humanizePercentage }} of its budget."
      - alert: QstreamBudgetUsedUp
        expr: qstream_budget_spent + qstream_budget_accruing >= qstream_budget_amount
        annotations:
          summary: "{{ $labels.field }} {{ $labels.value }} has used up its budget. See: qstream budget"
      - alert: QstreamBudgetFileBroken
        expr: qstream_budget_file_broken == 1
        annotations:
          summary: "The budgets' file cannot be read, and the last good one, if any, is in use. /readyz has the reason."
      - alert: QstreamBalancesInDoubt
        expr: qstream_budget_doubts > 0
        for: 15m
        annotations:
          summary: "Balances may be too low. For the reason, see: qstream watch budgets --once"
      - alert: QstreamAltersFail
        expr: rate(qstream_qalter_alters_total{result=~"not_allowed|no_resource|unreachable"}[5m]) > 0
        for: 10m
        annotations:
          summary: "Priorities are not written ({{ $labels.result }}). Run qstream doctor."
      - alert: QstreamSnapshotsFail
        expr: increase(qstream_produce_snapshot_failures_total[10m]) > 5
        annotations:
          summary: "The server's jobs cannot be listed, so holds and releases go unnoticed."
