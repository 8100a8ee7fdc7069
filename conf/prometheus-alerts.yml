# Sample alert rules for Prometheus. They take one scrape job named "skink" for one cluster, with
# all its JobManagers as targets, and the default of metrics.reporter.prom.names.
groups:
  - name: skink-cluster
    rules:
      - alert: SkinkHasNoLeader
        expr: absent(skink_jobmanager_high_availability_is_leader == 1)
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No JobManager leads. Tasks may run on, but nothing is committed.

      - alert: SkinkJobManagerIsDown
        expr: up{job="skink"} == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The JobManager at {{ $labels.instance }} does not answer.

      - alert: SkinkHasNoStandby
        expr: >
          skink_jobmanager_high_availability_num_standbys == 0
          and skink_jobmanager_high_availability_is_leader == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: No JobManager could take over from {{ $labels.instance }}.

      - alert: SkinkHasLostZooKeeper
        expr: skink_jobmanager_high_availability_zookeeper_connected == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The JobManager at {{ $labels.instance }} is not connected to ZooKeeper.

      - alert: SkinkLeaderKeepsChanging
        expr: max(delta(skink_jobmanager_high_availability_epoch[30m])) > 3
        labels: { severity: warning }
        annotations:
          summary: There have been more than three takeovers in half an hour.

      - alert: SkinkTaskManagerIsShortOfMemory
        expr: >
          skink_taskmanager_status_machine_memory_available_bytes
          / skink_taskmanager_status_machine_memory_bytes < 0.05
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Less than 5% of the memory of {{ $labels.host }} is left.

  - name: skink-jobs
    rules:
      - alert: SkinkJobHasFailed
        expr: >
          skink_jobmanager_job_state{state="FAILED"}
          unless on (job_id) skink_jobmanager_job_state{state="FAILED"} offset 1h
        labels: { severity: critical }
        annotations:
          summary: Job {{ $labels.job_name }} has failed for good within the last hour.

      - alert: SkinkJobIsNotRunning
        expr: >
          max by (job_id, job_name)
          (skink_jobmanager_job_state{state!~"RUNNING|FINISHED|CANCELED|FAILED"})
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Job {{ $labels.job_name }} has not run for five minutes.

      - alert: SkinkJobKeepsRestarting
        expr: increase(skink_jobmanager_job_num_restarts_total[15m]) > 3
        labels: { severity: warning }
        annotations:
          summary: Job {{ $labels.job_name }} has restarted more than three times in 15 minutes.

      - alert: SkinkCheckpointsAreLate
        expr: >
          (time() - skink_jobmanager_job_last_checkpoint_completed_timestamp_seconds
          or skink_jobmanager_job_uptime_seconds + 0)
          > 3 * (skink_jobmanager_job_checkpoint_interval_seconds > 0) + 60
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Job {{ $labels.job_name }} completes no checkpoints, so it commits no output.

      - alert: SkinkJobIsBackPressured
        expr: >
          max by (job_id, job_name)
          (rate(skink_taskmanager_job_task_back_pressured_seconds_total[5m])) > 0.5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Job {{ $labels.job_name }} cannot keep up. The dashboard names the bottleneck.

      - alert: SkinkEventTimeStandsStill
        expr: >
          min by (job_id, job_name, task_name)
          (changes(skink_taskmanager_job_task_current_input_watermark_seconds[10m])) == 0
          and max by (job_id, job_name, task_name)
          (rate(skink_taskmanager_job_task_num_records_in_total[10m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: >-
            Task {{ $labels.task_name }} of job {{ $labels.job_name }} gets records, but its
            watermark does not move.
