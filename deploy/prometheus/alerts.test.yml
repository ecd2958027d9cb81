# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]

tests:
  - name: a restart is quiet, and a longer absence fires
    interval: 1m
    input_series:
      - {series: 'up{job="memory-gateway"}', values: 1 0 1 0x9}
    alert_rule_test:
      - {eval_time: 2m, alertname: MemoryGatewayDown, exp_alerts: []}
      - eval_time: 6m
        alertname: MemoryGatewayDown
        exp_alerts:
          - exp_labels: {severity: critical, job: memory-gateway}
            exp_annotations:
              summary: The gateway does not answer. Read its log.

  - name: a store that stays unreadable fires
    interval: 1m
    input_series:
      - {series: 'memory_gateway_store_up', values: 1 0 1 0x9}
    alert_rule_test:
      - {eval_time: 1m, alertname: MemoryGatewayStoreDown, exp_alerts: []}
      - eval_time: 5m
        alertname: MemoryGatewayStoreDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The gateway cannot read its store. Run `memory-gateway doctor`.

  - name: a short lag is quiet, and a growing one fires
    interval: 1m
    input_series:
      - {series: 'memory_gateway_replica_lag_seconds', values: 0 5 65 125}
    alert_rule_test:
      - {eval_time: 1m, alertname: MemoryGatewayReplicaBehind, exp_alerts: []}
      - eval_time: 2m
        alertname: MemoryGatewayReplicaBehind
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: New changes exist only on the gateway's disk. Run `memory-gateway replica status`.

  - name: a lost lease fires at once
    interval: 1m
    input_series:
      - {series: 'memory_gateway_replica_lease_lost', values: 0 0 1}
    alert_rule_test:
      - {eval_time: 1m, alertname: MemoryGatewayLeaseLost, exp_alerts: []}
      - eval_time: 2m
        alertname: MemoryGatewayLeaseLost
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Another gateway took the replica, so this one refuses writes. Its log says how to recover.

  - name: a failed trial restore fires
    interval: 1m
    input_series:
      - {series: 'memory_gateway_replica_verify_failed', values: 0 0 1x9}
    alert_rule_test:
      - {eval_time: 1m, alertname: MemoryGatewayRestoreFailed, exp_alerts: []}
      - eval_time: 8m
        alertname: MemoryGatewayRestoreFailed
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The last trial restore failed. Run `memory-gateway backup FILE`, then `replica verify`.

  - name: one missed trial restore is quiet, and two fire
    interval: 1m
    input_series:
      - {series: 'memory_gateway_replica_last_verified_timestamp_seconds', values: 1x3000}
    alert_rule_test:
      - {eval_time: 47h, alertname: MemoryGatewayRestoreUnverified, exp_alerts: []}
      - eval_time: 50h
        alertname: MemoryGatewayRestoreUnverified
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Daily trial restores are not passing. Run `memory-gateway replica verify`.

  - name: a backup that succeeds at a retry is quiet, and one that keeps failing fires
    interval: 1m
    input_series:
      - {series: 'memory_gateway_backup_failed', values: 1x10 0x10 1x40}
    alert_rule_test:
      - {eval_time: 35m, alertname: MemoryGatewayBackupFailing, exp_alerts: []}
      - eval_time: 55m
        alertname: MemoryGatewayBackupFailing
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Scheduled backups keep failing. Run `memory-gateway doctor`.

  - name: one missed backup is quiet, and two fire
    interval: 1m
    input_series:
      - {series: 'memory_gateway_backup_last_success_timestamp_seconds', values: 1x3000}
      - {series: 'memory_gateway_backup_interval_seconds', values: 86400x3000}
    alert_rule_test:
      - {eval_time: 47h, alertname: MemoryGatewayBackupOverdue, exp_alerts: []}
      - eval_time: 50h
        alertname: MemoryGatewayBackupOverdue
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Two scheduled backups in a row are missing. Run `memory-gateway doctor`.

  - name: clients' mistakes are quiet, and the gateway's fire
    interval: 1m
    input_series:
      - {series: 'memory_gateway_tool_calls_total{tool="recall",outcome="invalid"}', values: 0+10x40}
      - {series: 'memory_gateway_tool_calls_total{tool="remember",outcome="unavailable"}', values: 0x20 5+5x19}
    alert_rule_test:
      - {eval_time: 20m, alertname: MemoryGatewayCallsFailing, exp_alerts: []}
      - eval_time: 30m
        alertname: MemoryGatewayCallsFailing
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Over 5% of calls fail on the gateway's side. Check the free disk space and the log.

  - name: a slow absorb is quiet, and a slow recall fires
    interval: 1m
    input_series:
      - {series: 'memory_gateway_tool_call_duration_seconds_bucket{tool="absorb",le="1"}', values: 0x60}
      - {series: 'memory_gateway_tool_call_duration_seconds_bucket{tool="absorb",le="5"}', values: 0+10x60}
      - {series: 'memory_gateway_tool_call_duration_seconds_bucket{tool="absorb",le="+Inf"}', values: 0+10x60}
      - {series: 'memory_gateway_tool_call_duration_seconds_bucket{tool="recall",le="1"}', values: 0+10x20 200x39}
      - {series: 'memory_gateway_tool_call_duration_seconds_bucket{tool="recall",le="5"}', values: 0+10x60}
      - {series: 'memory_gateway_tool_call_duration_seconds_bucket{tool="recall",le="+Inf"}', values: 0+10x60}
    alert_rule_test:
      - {eval_time: 20m, alertname: MemoryGatewayCallsSlow, exp_alerts: []}
      - eval_time: 45m
        alertname: MemoryGatewayCallsSlow
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Over 5% of calls take more than 2 s. Check the machine's load and the replica.

  - name: a few refusals are quiet, and a flood fires
    interval: 1m
    input_series:
      - {series: 'memory_gateway_refused_credentials_total{reason="unknown"}', values: 0+2x20 200+200x19}
    alert_rule_test:
      - {eval_time: 20m, alertname: MemoryGatewayCredentialsRefused, exp_alerts: []}
      - eval_time: 36m
        alertname: MemoryGatewayCredentialsRefused
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Over one request a second is refused. Someone is guessing, or a revoked client keeps trying.

  - name: a backlog that shrinks is quiet, and one that stays fires
    interval: 1m
    input_series:
      - {series: 'memory_gateway_embedding_backlog', values: 900-10x40 500x60}
    alert_rule_test:
      - {eval_time: 40m, alertname: MemoryGatewayEmbeddingStalled, exp_alerts: []}
      - eval_time: 90m
        alertname: MemoryGatewayEmbeddingStalled
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: New memories can be found by keyword only. Run `memory-gateway doctor`.
