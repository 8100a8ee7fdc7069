# For `promtool test rules`: the rules whose expressions are not plain comparisons.
rule_files: [../../conf/prometheus-alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: skink_jobmanager_high_availability_is_leader{instance="a"}
        values: 1+0x10 0+0x10
      - series: skink_jobmanager_job_state{job_id="1", job_name="Lost", state="FAILED"}
        values: 1+0x90
      - series: skink_jobmanager_job_checkpoint_interval_seconds{job_name="Late"}
        values: 10+0x20
      - series: skink_jobmanager_job_uptime_seconds{job_name="Late"}
        values: 0+60x20
      - series: skink_jobmanager_job_last_checkpoint_completed_timestamp_seconds{job_name="Late"}
        values: 0+60x10 600+0x10
      - series: skink_jobmanager_job_checkpoint_interval_seconds{job_name="Never"}
        values: 0+0x20
      - series: skink_jobmanager_job_uptime_seconds{job_name="Never"}
        values: 0+60x20
    alert_rule_test:
      - { eval_time: 10m, alertname: SkinkHasNoLeader }
      - eval_time: 15m
        alertname: SkinkHasNoLeader
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: No JobManager leads. Tasks may run on, but nothing is committed.
      - eval_time: 10m
        alertname: SkinkJobHasFailed
        exp_alerts:
          - exp_labels: { severity: critical, job_id: "1", job_name: Lost, state: FAILED }
            exp_annotations:
              summary: Job Lost has failed for good within the last hour.
      - { eval_time: 70m, alertname: SkinkJobHasFailed }
      - { eval_time: 10m, alertname: SkinkCheckpointsAreLate }
      - eval_time: 18m
        alertname: SkinkCheckpointsAreLate
        exp_alerts:
          - exp_labels: { severity: critical, job_name: Late }
            exp_annotations:
              summary: Job Late completes no checkpoints, so it commits no output.
