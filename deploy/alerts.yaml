# Prometheus alert rules for one Sheaf cluster. See docs/guides/monitoring.md.
groups:
  - name: sheaf
    rules:
      - alert: SheafNoLeader
        expr: max(sheaf_is_leader) == 0 or absent(sheaf_is_leader)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No coordinator leads, so no task starts. Run `sheaf cluster status`.
      - alert: SheafCoordinatorDown
        expr: max(sheaf_coordinators{state="down"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A coordinator is down or cut off. Start it or replace it.
      - alert: SheafLeaderFlapping
        expr: max(increase(sheaf_leader_changes_total[15m])) > 5
        labels: {severity: warning}
        annotations:
          summary: The leader keeps changing. Check the coordinators' disks and network.
      - alert: SheafStoreFull
        expr: max(sheaf_store_full) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The store refuses writes. Restart each coordinator with a higher --store-quota.
      - alert: SheafStateDiffers
        expr: sheaf_store_differs == 1
        labels: {severity: critical}
        annotations:
          summary: This coordinator's state differs from the others'. Run `sheaf cluster status`, and replace it.
      - alert: SheafStoreFilling
        expr: sheaf_store_used_bytes / sheaf_store_quota_bytes > 0.65
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The store nears 75% of its quota, where new jobs are refused. Raise --store-quota.
      - alert: SheafStoreSlow
        expr: histogram_quantile(0.9, sum by (le) (rate(sheaf_store_write_seconds_bucket[5m]))) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Writes to the store take over half a second. Check the coordinators' disks and network.
      - alert: SheafJobsWaiting
        expr: max(sheaf_jobs_waiting) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No worker can take some job. `sheaf status JOB` says why.
      - alert: SheafAttemptsLost
        expr: >-
          sum(rate(sheaf_attempts_total{outcome=~"unfit|worker_lost|input_lost"}[10m]))
          / sum(rate(sheaf_attempts_total[10m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of attempts are lost to workers or storage. See the leader's log.
      - alert: SheafCertificateExpiring
        expr: sheaf_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: A certificate expires within 14 days. Renew it with `sheaf cluster issue`.
      - alert: SheafWorkerCutOff
        expr: sheaf_worker_silence_seconds > 120 and on () max(sheaf_is_leader) == 1
        labels: {severity: warning}
        annotations:
          summary: There is a leader, but this worker does not hear it. See the worker's log.
      - alert: SheafScratchFilling
        expr: sheaf_worker_scratch_free_bytes / sheaf_worker_scratch_size_bytes < 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Under a tenth of a worker's scratch disk is free.
