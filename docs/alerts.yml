# Prometheus alert rules for raftmq. See monitoring.md.
#
# Only the leader exports queues and members, so "without (instance)" keeps an alert
# the same one across a failover. Give each cluster its own job, or a label of its own.
groups:
  - name: raftmq-messages
    rules:
      - alert: RaftmqQueueNearlyFull
        expr: max without (instance) (ibmmq_queue_depth / ibmmq_queue_attribute_max_depth) >= 0.8
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Queue {{ $labels.queue }} on {{ $labels.qmgr }} is at {{ $value | humanizePercentage }} of MAXDEPTH."

      - alert: RaftmqSubscriptionNearlyFull
        expr: max without (instance) (raftmq_subscription_backlog_messages / raftmq_subscription_backlog_max_messages) >= 0.8
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The backlog of {{ $labels.subscription }} on {{ $labels.qmgr }} is at {{ $value | humanizePercentage }} of MAXDEPTH."

      - alert: RaftmqDynamicQueueNearlyFull
        expr: max without (instance) (raftmq_dynamic_queue_max_fill_ratio) >= 0.8
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "A dynamic or managed queue on {{ $labels.qmgr }} is at {{ $value | humanizePercentage }} of MAXDEPTH."

      - alert: RaftmqMustDupTargetFilling
        expr: |
          max without (instance, platform, usage, description, cluster) (ibmmq_queue_depth / ibmmq_queue_attribute_max_depth) >= 0.7
          and max without (instance, cluster) (raftmq_queue_stream_target) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Queue {{ $labels.queue }} on {{ $labels.qmgr }} is at {{ $value | humanizePercentage }} of MAXDEPTH. Once it is full, puts to the queues that stream to it are refused."

      # Streamed copies and event messages are meant to lie unread.
      - alert: RaftmqOldMessage
        expr: |
          max without (instance, platform, usage, description, cluster) (ibmmq_queue_oldest_message_age{queue!~"SYSTEM\\.ADMIN\\..*"}) > 600
          unless max without (instance, cluster) (raftmq_queue_stream_target)
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "A message has waited {{ $value | humanizeDuration }} on {{ $labels.queue }} on {{ $labels.qmgr }}."

      - alert: RaftmqOldPublication
        expr: max without (instance) (raftmq_subscription_oldest_message_age_seconds) > 600
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "A publication has waited {{ $value | humanizeDuration }} for {{ $labels.subscription }} on {{ $labels.qmgr }}."

      - alert: RaftmqCopiesSkipped
        expr: max without (instance) (increase(raftmq_queue_skipped_copies_total[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Queue {{ $labels.queue }} on {{ $labels.qmgr }} is skipping BESTEF copies."

  - name: raftmq-nodes
    rules:
      - alert: RaftmqNoLeader
        expr: max without (instance, node) (raftmq_has_leader) == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "The cluster has no leader, so no message can be put or got."

      - alert: RaftmqNotScraped
        expr: absent(raftmq_has_leader)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No raftmq node can be scraped."

      - alert: RaftmqNodeDown
        expr: min without (instance) (raftmq_replica_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Node {{ $labels.member }} does not answer the leader."

      - alert: RaftmqNodeLagging
        expr: max without (instance) (raftmq_replica_in_sync) == 0 and max without (instance) (raftmq_replica_up) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Node {{ $labels.member }} is behind the leader."

      - alert: RaftmqLowDisk
        expr: raftmq_disk_free_bytes < 4 * raftmq_disk_min_free_bytes
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Node {{ $labels.node }} has {{ $value | humanize1024 }}B of disk left."

      - alert: RaftmqRefusingPuts
        expr: raftmq_refusing_puts == 1
        labels: {severity: critical}
        annotations:
          summary: "Node {{ $labels.node }} is short of disk or memory, so puts are refused."
