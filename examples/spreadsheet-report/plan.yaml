# Tool tasks only, so it needs no model. The two queries run at once.
inputs:
  since: {type: string, format: date, pattern: '^\d{4}-\d\d-\d\d$', default: "2025-01-01"}
tasks:
  - id: regions
    role: analyst
    tool: query_tables
    args:
      sql: >-
        SELECT Region, sum(Amount) AS Revenue, Target, round(100 * sum(Amount) / Target) AS "Percent of target"
        FROM orders JOIN customers USING (Customer) JOIN targets USING (Region)
        WHERE Date >= '${inputs.since}'
        GROUP BY Region, Target ORDER BY Revenue DESC
    checks: [{expr: size(output) > 0}]
  - id: unmatched
    role: analyst
    tool: query_tables
    args:
      sql: SELECT Invoice, Customer, Amount FROM orders ANTI JOIN customers USING (Customer)
  - id: report
    role: analyst
    tool: write_table
    args: {path: report.xlsx, rows: "${regions}"}
    writes: [report.xlsx]
result:
  regions: ${regions}
  orders_without_a_customer: ${unmatched}
