CREATE TABLE dim_client AS
SELECT i AS client_key,
    string_split('Altair Borealis Corvex Dynamo Everly Fenwick Galt Helix Ionic Jarrow Kite Lumen Meridian Nimbus '
        || 'Orchid Pylon Quanta Rowan Solace Tern Umbra Vantage Wexler Xenon Yarrow Zephyr Arden Basalt', ' ')[i]
        || ' ' || ['Group', 'Holdings', 'Corp', 'Partners'][1 + i % 4] AS client_name,
    pick(i, 'industry', ['Banking', 'Healthcare', 'Retail', 'Energy', 'Public Sector']) AS industry,
    pick(i, 'country', ['US', 'US', 'UK', 'Germany', 'Singapore']) AS hq_country,
    pick(i, 'tier', ['Strategic', 'Core', 'Core', 'Emerging']) AS tier,
    DATE '2023-01-02' + (i * i * 1.7)::INT AS signed_date
FROM range(1, 29) t(i);

CREATE TABLE dim_staff AS
SELECT i AS staff_key,
    string_split('Amara Bruno Chloe Daniel Esha Finn Greta Hassan Iris Jacob', ' ')[1 + i % 10] || ' '
        || string_split('Adeyemi Brooks Chen Duarte Ellis Frost Garner Holm Iqbal', ' ')[1 + i % 9] AS full_name,
    CASE WHEN i <= 4 THEN 'Partner' WHEN i <= 11 THEN 'Principal'
        ELSE pick(i, 'title', ['Senior Consultant', 'Consultant', 'Analyst']) END AS job_title,
    pick(i, 'dept', ['Advisory', 'Engineering', 'Design', 'Analytics']) AS dept,
    pick(i, 'office', ['New York', 'London', 'Berlin']) AS office,
    CASE WHEN i > 11 THEN 5 + roll(i, 'boss', 7) WHEN i > 4 THEN 1 + i % 4 END AS manager_key,
    DATE '2023-01-02' + (greatest(0, i - 11) ^ 2 * 1.2)::INT AS hire_date,
    if(i > 11 AND i % 5 = 2, least(hire_date + 400 + roll(i, 'left', 500), DATE '2026-11-13'), NULL) AS term_date,
    i > 11 AND roll(i, 'contractor', 4) = 0 AS is_contractor,
    150 - 2 * i + roll(i, 'cost', 20) AS cost_rate_usd
FROM range(1, 46) t(i);

CREATE TABLE dim_skill AS
SELECT i AS skill_key, ['Python', 'SAP', 'Salesforce', 'Tableau', 'Change Management', 'UX Research'][i] AS skill_name
FROM range(1, 7) t(i);

CREATE TABLE bridge_staff_skill AS
SELECT staff_key, skill_key FROM dim_staff, dim_skill WHERE roll(full_name || skill_key, 'skill', 10) < 3 ORDER BY ALL;

CREATE TABLE dim_project AS
WITH plans AS (
    SELECT i, DATE '2023-01-09' + 15 * i::INT AS start_date,
        least(start_date + 90 + roll(i, 'length', 200), DATE '2026-12-31') AS planned_end_date,
        planned_end_date - 25 + roll(i, 'slip', 60) AS end_date, roll(i, 'fate', 12) AS fate
    FROM range(1, 91) t(i)
)
SELECT i AS project_key,
    string_split('Atlas Beacon Comet Delta Ember Falcon Glacier Horizon Indigo Jade', ' ')[1 + i % 10] || ' '
        || string_split('Migration Rollout Audit Redesign Roadmap Pilot Integration Review Launch', ' ')[1 + i % 9]
        AS project_name,
    1 + roll(i, 'client', (SELECT count(*) FROM dim_client WHERE signed_date <= start_date)) AS client_key,
    5 + roll(i, 'lead', 7) AS lead_staff_key,
    pick(i, 'line', ['Strategy', 'Cloud', 'Cybersecurity', 'Operations']) AS service_line,
    pick(i, 'billing', ['Fixed Fee', 'Time and Materials', 'Time and Materials', 'Retainer']) AS billing_type,
    CASE WHEN fate = 0 THEN 'cancelled' WHEN end_date < '2026-12-01' THEN 'completed' WHEN fate < 4 THEN 'on_hold'
        ELSE 'active' END AS status,
    start_date, planned_end_date, if(status = 'completed', end_date, NULL) AS actual_end_date,
    120 + 5 * roll(i, 'hours', 30) AS budget_hrs, budget_hrs * 220 + 50 * roll(i, 'budget', 200) AS budget_usd
FROM plans;

CREATE TABLE fct_timesheet AS
WITH entries AS (
    SELECT i, project_key, roll(i, 'internal', 9) = 0 AS internal,
        start_date + roll(i, 'day', coalesce(actual_end_date, planned_end_date) - start_date) AS work_date,
        1 + roll(i, 'who', (SELECT count(*) FROM dim_staff WHERE hire_date <= work_date)) AS staff_key
    FROM range(1, 3601) t(i) JOIN dim_project ON project_key = 1 + roll(i, 'project', 90)
)
SELECT i AS entry_key, staff_key, if(internal, NULL, project_key) AS project_key, work_date,
    if(internal, pick(i, 'task', ['Training', 'Admin']), pick(i, 'task', ['Delivery', 'Delivery', 'Meeting', 'Travel']))
        AS activity,
    2 + roll(i, 'hrs', 29) / 4 AS hrs, NOT internal AND roll(i, 'billable', 6) > 0 AS is_billable,
    if(is_billable, 5 * (cost_rate_usd * 2 // 5 + roll(i, 'rate', 6)), NULL) AS bill_rate_usd,
    pick(i, 'approval', if(work_date < '2026-11-01', ['approved'], ['approved', 'pending'])) AS approval_status
FROM entries JOIN dim_staff USING (staff_key) WHERE term_date IS NULL OR work_date <= term_date ORDER BY i;

CREATE TABLE fct_invoice AS
WITH issued AS (
    SELECT project_key * 10 + n AS i, project_key, budget_usd, start_date + 35 * n::INT AS issue_date,
        issue_date + 8 + roll(i, 'wait', 45) AS settled, roll(i, 'fate', 20) AS fate
    FROM dim_project, range(1, 9) t(n)
    WHERE issue_date <= least(planned_end_date + 20, DATE '2026-12-01') AND (status <> 'cancelled' OR n = 1)
)
SELECT i AS invoice_key, 'INV-' || (2000 + i) AS invoice_no, project_key, issue_date, issue_date + 30 AS due_date,
    CASE WHEN fate = 0 THEN 'void' WHEN fate = 1 OR settled > '2026-12-20' THEN 'sent' ELSE 'paid' END AS status,
    if(status = 'paid', settled, NULL) AS paid_date,
    (budget_usd * (0.1 + roll(i, 'amount', 2000) / 10000))::DECIMAL(10, 2) AS net_amt,
    (net_amt * pick(project_key, 'tax', [0, 0.08, 0.2]))::DECIMAL(10, 2) AS tax_amt
FROM issued ORDER BY i;
