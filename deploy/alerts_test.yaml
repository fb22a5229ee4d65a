# For `promtool test rules`. Each alert is quiet at 29m, and fires at 55m.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'sheaf_is_leader', values: 1x29 0x30}
    promql_expr_test:
      - {expr: &NoLeader 'count(ALERTS{alertname="SheafNoLeader", alertstate="firing"})', eval_time: 29m}
      - {expr: *NoLeader, eval_time: 55m, exp_samples: [{value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'sheaf_coordinators{state="down"}', values: 0x29 1x30}
    promql_expr_test:
      - {expr: &CoordinatorDown 'count(ALERTS{alertname="SheafCoordinatorDown", alertstate="firing"})', eval_time: 29m}
      - {expr: *CoordinatorDown, eval_time: 55m, exp_samples: [{value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'sheaf_leader_changes_total', values: 1x9 2x19 3+1x30}
    promql_expr_test:
      - {expr: &LeaderFlapping 'count(ALERTS{alertname="SheafLeaderFlapping", alertstate="firing"})', eval_time: 29m}
      - {expr: *LeaderFlapping, eval_time: 55m, exp_samples: [{value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'sheaf_store_full', values: 0x29 1x30}
    promql_expr_test:
      - {expr: &StoreFull 'count(ALERTS{alertname="SheafStoreFull", alertstate="firing"})', eval_time: 29m}
      - {expr: *StoreFull, eval_time: 55m, exp_samples: [{value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'sheaf_store_differs', values: 0x29 1x30}
    promql_expr_test:
      - {expr: &StateDiffers 'count(ALERTS{alertname="SheafStateDiffers", alertstate="firing"})', eval_time: 29m}
      - {expr: *StateDiffers, eval_time: 55m, exp_samples: [{value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'sheaf_store_used_bytes', values: 60x29 70x30}
      - {series: 'sheaf_store_quota_bytes', values: 100x60}
    promql_expr_test:
      - {expr: &StoreFilling 'count(ALERTS{alertname="SheafStoreFilling", alertstate="firing"})', eval_time: 29m}
      - {expr: *StoreFilling, eval_time: 55m, exp_samples: [{value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'sheaf_store_write_seconds_bucket{le="0.256"}', values: 0+10x29 290x30}
      - {series: 'sheaf_store_write_seconds_bucket{le="1.024"}', values: 0+10x60}
      - {series: 'sheaf_store_write_seconds_bucket{le="+Inf"}', values: 0+10x60}
    promql_expr_test:
      - {expr: &StoreSlow 'count(ALERTS{alertname="SheafStoreSlow", alertstate="firing"})', eval_time: 29m}
      - {expr: *StoreSlow, eval_time: 55m, exp_samples: [{value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'sheaf_jobs_waiting', values: 0x24 1x35}
    promql_expr_test:
      - {expr: &JobsWaiting 'count(ALERTS{alertname="SheafJobsWaiting", alertstate="firing"})', eval_time: 29m}
      - {expr: *JobsWaiting, eval_time: 55m, exp_samples: [{value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'sheaf_attempts_total{outcome="failed"}', values: 0+10x60}
      - {series: 'sheaf_attempts_total{outcome="worker_lost"}', values: 0x29 5+5x30}
    promql_expr_test:
      - {expr: &AttemptsLost 'count(ALERTS{alertname="SheafAttemptsLost", alertstate="firing"})', eval_time: 29m}
      - {expr: *AttemptsLost, eval_time: 55m, exp_samples: [{value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'sheaf_certificate_expiry_timestamp_seconds', values: 1212000x60}
    promql_expr_test:
      - {expr: &CertificateExpiring 'count(ALERTS{alertname="SheafCertificateExpiring", alertstate="firing"})', eval_time: 29m}
      - {expr: *CertificateExpiring, eval_time: 55m, exp_samples: [{value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'sheaf_worker_silence_seconds', values: 0+60x60}
      - {series: 'sheaf_is_leader', values: 0x29 1x30}
    promql_expr_test:
      - {expr: &WorkerCutOff 'count(ALERTS{alertname="SheafWorkerCutOff", alertstate="firing"})', eval_time: 29m}
      - {expr: *WorkerCutOff, eval_time: 55m, exp_samples: [{value: 1}]}
  - interval: 1m
    input_series:
      - {series: 'sheaf_worker_scratch_free_bytes', values: 11x29 9x30}
      - {series: 'sheaf_worker_scratch_size_bytes', values: 100x60}
    promql_expr_test:
      - {expr: &ScratchFilling 'count(ALERTS{alertname="SheafScratchFilling", alertstate="firing"})', eval_time: 29m}
      - {expr: *ScratchFilling, eval_time: 55m, exp_samples: [{value: 1}]}
