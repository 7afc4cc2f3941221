# Sample Prometheus alerts. Set the thresholds to suit your work.
groups:
  - name: goalgraph
    rules:
      - alert: ServiceDown
        expr: up{job="goalgraph"} == 0
        for: 2m
        annotations: {summary: "{{ $labels.instance }} does not answer, or cannot reach its database"}
      - alert: RoleHasNoWorker
        expr: max by (role) (goalgraph_tasks_ready) > 0 and max by (role) (goalgraph_workers) == 0
        for: 5m
        annotations: {summary: "Tasks wait for {{ $labels.role }}, which has no worker"}
      - alert: TasksWaitLong
        expr: max by (role) (goalgraph_oldest_wait_seconds) > 600
        for: 5m
        annotations: {summary: "A {{ $labels.role }} task has waited over ten minutes; scale the pool"}
      - alert: GoalsFail
        expr: >
          sum by (tenant) (rate(goalgraph_goals_ended_total{state="failed"}[30m]))
          / sum by (tenant) (rate(goalgraph_goals_ended_total[30m])) > 0.2
        for: 15m
        annotations: {summary: "Over a fifth of the goals of {{ $labels.tenant }} fail"}
      - alert: ToolFails
        expr: >
          sum by (name) (rate(goalgraph_calls_total{kind="tool", outcome="error"}[10m]))
          / sum by (name) (rate(goalgraph_calls_total{kind="tool"}[10m])) > 0.5
        for: 10m
        annotations: {summary: "Most calls of {{ $labels.name }} fail"}
      - alert: WorkersDie
        expr: sum by (role) (increase(goalgraph_leases_expired_total[15m])) > 5
        annotations: {summary: "Workers of {{ $labels.role }} die or freeze with tasks in hand"}
      - alert: SpendingIsHigh
        expr: sum by (tenant) (increase(goalgraph_cost_usd_total[1h])) > 50
        annotations: {summary: "{{ $labels.tenant }} spent over 50 dollars in an hour"}
      - alert: NobodyAnswers
        expr: max by (tenant) (goalgraph_requests_open) > 0
        for: 8h
        annotations: {summary: "{{ $labels.tenant }} has had open requests for eight hours"}
      - alert: SubmissionsAreTurnedAway
        expr: sum by (tenant) (rate(goalgraph_overloads_total[5m])) > 0
        for: 15m
        annotations: {summary: "{{ $labels.tenant }} keeps getting 429"}
      - alert: WebhookIsDown
        expr: >
          max by (webhook) (goalgraph_webhooks_unsent) > 0
          and sum by (webhook) (rate(goalgraph_webhook_tries_total{outcome="delivered"}[15m])) == 0
        for: 15m
        annotations: {summary: "The webhook {{ $labels.webhook }} accepts nothing"}
