groups:
  - name: memory-gateway
    rules:
      - alert: MemoryGatewayDown
        expr: up{job="memory-gateway"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The gateway does not answer. Read its log.

      - alert: MemoryGatewayStoreDown
        expr: memory_gateway_store_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The gateway cannot read its store. Run `memory-gateway doctor`.

      - alert: MemoryGatewayReplicaBehind
        expr: memory_gateway_replica_lag_seconds > 30
        labels: {severity: critical}
        annotations:
          summary: New changes exist only on the gateway's disk. Run `memory-gateway replica status`.

      - alert: MemoryGatewayLeaseLost
        expr: memory_gateway_replica_lease_lost == 1
        labels: {severity: critical}
        annotations:
          summary: Another gateway took the replica, so this one refuses writes. Its log says how to recover.

      - alert: MemoryGatewayRestoreFailed
        expr: memory_gateway_replica_verify_failed == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The last trial restore failed. Run `memory-gateway backup FILE`, then `replica verify`.

      - alert: MemoryGatewayRestoreUnverified
        expr: time() - memory_gateway_replica_last_verified_timestamp_seconds > 24 * 3600
        for: 25h
        labels: {severity: warning}
        annotations:
          summary: Daily trial restores are not passing. Run `memory-gateway replica verify`.

      - alert: MemoryGatewayBackupFailing
        expr: memory_gateway_backup_failed == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Scheduled backups keep failing. Run `memory-gateway doctor`.

      - alert: MemoryGatewayBackupOverdue
        expr: |
          time() - memory_gateway_backup_last_success_timestamp_seconds > 2 * memory_gateway_backup_interval_seconds
        for: 1h
        labels: {severity: critical}
        annotations:
          summary: Two scheduled backups in a row are missing. Run `memory-gateway doctor`.

      - alert: MemoryGatewayCallsFailing
        expr: |
          sum without (tool, outcome) (rate(memory_gateway_tool_calls_total{outcome=~"error|unavailable"}[10m]))
            / sum without (tool, outcome) (rate(memory_gateway_tool_calls_total[10m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 5% of calls fail on the gateway's side. Check the free disk space and the log.

      - alert: MemoryGatewayCallsSlow
        # absorb may wait for a language model.
        expr: |
          histogram_quantile(0.95, sum without (tool, outcome) (
            rate(memory_gateway_tool_call_duration_seconds_bucket{tool!="absorb"}[10m]))) > 2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of calls take more than 2 s. Check the machine's load and the replica.

      - alert: MemoryGatewayCredentialsRefused
        expr: sum without (reason) (rate(memory_gateway_refused_credentials_total[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over one request a second is refused. Someone is guessing, or a revoked client keeps trying.

      - alert: MemoryGatewayEmbeddingStalled
        expr: memory_gateway_embedding_backlog > 0 and delta(memory_gateway_embedding_backlog[15m]) >= 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: New memories can be found by keyword only. Run `memory-gateway doctor`.
