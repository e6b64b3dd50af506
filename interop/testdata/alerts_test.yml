# For `promtool test rules`. Each alert has a case that fires and one that must not.
rule_files: [../../docs/alerts.yml]
evaluation_interval: 15s
tests:
  - name: depth, across a failover
    interval: 1m
    input_series:
      - {series: 'ibmmq_queue_depth{instance="a",qmgr="QM1",queue="BUSY",usage="NORMAL"}', values: 79 80 stale}
      - {series: 'ibmmq_queue_attribute_max_depth{instance="a",qmgr="QM1",queue="BUSY",usage="NORMAL"}', values: 100 100 stale}
      - {series: 'ibmmq_queue_depth{instance="b",qmgr="QM1",queue="BUSY",usage="NORMAL"}', values: _ _ 90 10}
      - {series: 'ibmmq_queue_attribute_max_depth{instance="b",qmgr="QM1",queue="BUSY",usage="NORMAL"}', values: _ _ 100 100}
      - {series: 'ibmmq_queue_depth{instance="a",qmgr="QM1",queue="CALM"}', values: 79x3}
      - {series: 'ibmmq_queue_attribute_max_depth{instance="a",qmgr="QM1",queue="CALM"}', values: 100x3}
      - {series: 'ibmmq_queue_depth{instance="a",qmgr="QM1",queue="SHUT"}', values: 0x3}
      - {series: 'ibmmq_queue_attribute_max_depth{instance="a",qmgr="QM1",queue="SHUT"}', values: 0x3}
    alert_rule_test:
      - {alertname: RaftmqQueueNearlyFull, eval_time: 90s}
      - alertname: RaftmqQueueNearlyFull
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, qmgr: QM1, queue: BUSY, usage: NORMAL}
            exp_annotations: {summary: Queue BUSY on QM1 is at 90% of MAXDEPTH.}
      - {alertname: RaftmqQueueNearlyFull, eval_time: 3m}

  - name: subscriptions and dynamic queues
    interval: 1m
    input_series:
      - {series: 'raftmq_subscription_backlog_messages{instance="a",qmgr="QM1",subscription="S"}', values: 7 7 8 8}
      - {series: 'raftmq_subscription_backlog_max_messages{instance="a",qmgr="QM1",subscription="S"}', values: 10x3}
      - {series: 'raftmq_subscription_oldest_message_age_seconds{instance="a",qmgr="QM1",subscription="S"}', values: 540+60x3}
      - {series: 'raftmq_dynamic_queue_max_fill_ratio{instance="a",qmgr="QM1"}', values: 0.7 0.7 1 1}
    alert_rule_test:
      - {alertname: RaftmqSubscriptionNearlyFull, eval_time: 2m}
      - {alertname: RaftmqOldPublication, eval_time: 2m}
      - {alertname: RaftmqDynamicQueueNearlyFull, eval_time: 2m}
      - alertname: RaftmqSubscriptionNearlyFull
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, qmgr: QM1, subscription: S}
            exp_annotations: {summary: The backlog of S on QM1 is at 80% of MAXDEPTH.}
      - alertname: RaftmqOldPublication
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, qmgr: QM1, subscription: S}
            exp_annotations: {summary: A publication has waited 12m 0s for S on QM1.}
      - alertname: RaftmqDynamicQueueNearlyFull
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, qmgr: QM1}
            exp_annotations: {summary: A dynamic or managed queue on QM1 is at 100% of MAXDEPTH.}

  - name: streams
    interval: 1m
    input_series:
      - {series: 'ibmmq_queue_depth{instance="a",qmgr="QM1",queue="MUST",platform="UNIX",usage="NORMAL",description="d",cluster="C"}', values: 6 6 7 7}
      - {series: 'ibmmq_queue_attribute_max_depth{instance="a",qmgr="QM1",queue="MUST",platform="UNIX",usage="NORMAL",description="d",cluster="C"}', values: 10x3}
      - {series: 'raftmq_queue_stream_target{instance="a",qmgr="QM1",queue="MUST"}', values: 1x3}
      - {series: 'ibmmq_queue_depth{instance="a",qmgr="QM1",queue="BEST"}', values: 7x3}
      - {series: 'ibmmq_queue_attribute_max_depth{instance="a",qmgr="QM1",queue="BEST"}', values: 10x3}
      - {series: 'raftmq_queue_stream_target{instance="a",qmgr="QM1",queue="BEST"}', values: 0x3}
      - {series: 'ibmmq_queue_oldest_message_age{instance="a",qmgr="QM1",queue="BEST",platform="UNIX",usage="NORMAL"}', values: 9000x3}
      - {series: 'ibmmq_queue_oldest_message_age{instance="a",qmgr="QM1",queue="SYSTEM.ADMIN.PERFM.EVENT"}', values: 9000x3}
      - {series: 'ibmmq_queue_oldest_message_age{instance="a",qmgr="QM1",queue="WORK",platform="UNIX",usage="NORMAL"}', values: 540+60x3}
      - {series: 'raftmq_queue_skipped_copies_total{instance="a",qmgr="QM1",queue="WORK"}', values: 5 5 5 6}
    alert_rule_test:
      - {alertname: RaftmqMustDupTargetFilling, eval_time: 2m}
      - {alertname: RaftmqOldMessage, eval_time: 2m}
      - {alertname: RaftmqCopiesSkipped, eval_time: 2m}
      - alertname: RaftmqMustDupTargetFilling
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, qmgr: QM1, queue: MUST}
            exp_annotations: {summary: "Queue MUST on QM1 is at 70% of MAXDEPTH. Once it is full, puts to the queues that stream to it are refused."}
      - alertname: RaftmqOldMessage
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, qmgr: QM1, queue: WORK}
            exp_annotations: {summary: A message has waited 12m 0s on WORK on QM1.}
      - alertname: RaftmqCopiesSkipped
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, qmgr: QM1, queue: WORK}
            exp_annotations: {summary: Queue WORK on QM1 is skipping BESTEF copies.}

  - name: one node cut off, then no leader, then no node
    interval: 1m
    input_series:
      - {series: 'raftmq_has_leader{job="mq",instance="a",node="n1"}', values: 1 1 0 0 stale}
      - {series: 'raftmq_has_leader{job="mq",instance="b",node="n2"}', values: 0 0 0 0 stale}
    alert_rule_test:
      - {alertname: RaftmqNoLeader, eval_time: 2m}
      - {alertname: RaftmqNotScraped, eval_time: 3m}
      - alertname: RaftmqNoLeader
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: mq}
            exp_annotations: {summary: "The cluster has no leader, so no message can be put or got."}
      - alertname: RaftmqNotScraped
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No raftmq node can be scraped.}

  - name: members and disks
    interval: 1m
    input_series:
      - {series: 'raftmq_replica_up{instance="a",member="n1"}', values: 1x4}
      - {series: 'raftmq_replica_in_sync{instance="a",member="n1"}', values: 1 0 1 0 1}
      - {series: 'raftmq_replica_up{instance="a",member="n2"}', values: 1x4}
      - {series: 'raftmq_replica_in_sync{instance="a",member="n2"}', values: 1 0 0 0 0}
      - {series: 'raftmq_replica_up{instance="a",member="n3"}', values: 1 1 0 0 0}
      - {series: 'raftmq_replica_in_sync{instance="a",member="n3"}', values: 1 0 0 0 0}
      - {series: 'raftmq_disk_free_bytes{node="n1"}', values: 4096 4096 2048 2048}
      - {series: 'raftmq_disk_min_free_bytes{node="n1"}', values: 1024x3}
      - {series: 'raftmq_refusing_puts{node="n1"}', values: 0 0 0 1}
    alert_rule_test:
      - {alertname: RaftmqNodeLagging, eval_time: 2m}
      - {alertname: RaftmqNodeDown, eval_time: 2m}
      - {alertname: RaftmqLowDisk, eval_time: 2m}
      - {alertname: RaftmqRefusingPuts, eval_time: 2m}
      - alertname: RaftmqNodeLagging
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, member: n2}
            exp_annotations: {summary: Node n2 is behind the leader.}
      - alertname: RaftmqNodeDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, member: n3}
            exp_annotations: {summary: Node n3 does not answer the leader.}
      - alertname: RaftmqLowDisk
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, node: n1}
            exp_annotations: {summary: Node n1 has 2kiB of disk left.}
      - alertname: RaftmqRefusingPuts
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, node: n1}
            exp_annotations: {summary: "Node n1 is short of disk or memory, so puts are refused."}
