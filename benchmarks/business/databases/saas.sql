CREATE TABLE team_members AS
SELECT i::INTEGER AS id, person(i * 5) AS name, if(i <= 5, 'Sales', 'Support') AS team,
    DATE '2023-01-02' + roll(i, 'joined', 60) AS joined_on
FROM range(1, 14) t(i);

CREATE TABLE plans AS
FROM (VALUES
    (1, 'Starter', 12.00, false), (2, 'Professional', 29.00, false), (3, 'Business', 49.00, false),
    (4, 'Enterprise', 85.00, false), (5, 'Classic', 19.00, true), (6, 'Education', 6.00, false)
) t(id, name, price_per_seat, is_legacy);

CREATE TABLE accounts AS
SELECT i::INTEGER AS id, company(i) AS name,
    pick(i, 'industry', ['Healthcare', 'Retail', 'Finance', 'Manufacturing', 'Media', 'Logistics']) AS industry,
    ['United States', 'United Kingdom', 'Germany', 'Canada', 'Australia', 'Japan', 'France'][place] AS country,
    ['Americas', 'EMEA', 'EMEA', 'Americas', 'APAC', 'APAC', 'EMEA'][place] AS region,
    5 + skewed(i, 'size', 3000) AS employee_count,
    pick(i, 'source', ['organic', 'organic', 'paid search', 'outbound', 'event']) AS lead_source,
    if(roll(i, 'owned', 10) > 0, 1 + roll(i, 'owner', 5), NULL) AS owner_id,
    if(i > 20 AND roll(i, 'referred', 6) = 0, 1 + skewed(i, 'referrer', 12), NULL) AS referred_by,
    TIMESTAMP '2023-01-03 08:00' + to_days((i * 7)::INTEGER + roll(i, 'day', 7)) + to_minutes(roll(i, 'min', 600))
        AS created_at
FROM (SELECT i, 1 + skewed(i, 'country', 7) AS place FROM range(1, 201) t(i));

CREATE TABLE subscriptions AS
SELECT s.id, account_id, plan_id,
    CASE WHEN canceled_at IS NOT NULL THEN 'canceled' WHEN roll(s.id, 'paused', 12) = 0 THEN 'paused' ELSE 'active' END
        AS status,
    pick(s.id, 'interval', ['monthly', 'monthly', 'annual']) AS billing_interval,
    seats, (seats * price_per_seat)::DECIMAL(10, 2) AS mrr, started_at, canceled_at,
    if(canceled_at IS NULL, NULL, pick(s.id, 'why', ['too expensive', 'missing features', 'competitor', 'closed down']))
        AS cancel_reason
FROM (
    SELECT i::INTEGER AS id, a.id AS account_id, 1 + skewed(i, 'plan', 5) AS plan_id, 2 + skewed(i, 'seats', 90) AS seats,
        a.created_at::DATE + roll(i, 'wait', 25) AS started_at,
        if(roll(i, 'lost', 5) < 2, past(started_at + 45 + roll(i, 'life', 600)), NULL) AS canceled_at
    FROM range(1, 251) t(i) JOIN accounts a ON a.id = 1 + roll(i, 'account', 200)
) s JOIN plans p ON p.id = plan_id
ORDER BY s.id;

CREATE TABLE invoices AS
SELECT id, subscription_id, issued_on, issued_on + 30 AS due_on,
    if(roll(id, 'unpaid', 14) > 1, past(issued_on + skewed(id, 'delay', 55)), NULL) AS paid_on,
    amount, (amount * pick(subscription_id, 'tax', [0, 0.1, 0.2]))::DECIMAL(10, 2) AS tax,
    CASE WHEN paid_on IS NOT NULL THEN 'paid' WHEN roll(id, 'unpaid', 14) = 0 THEN 'void' ELSE 'open' END AS status,
    if(paid_on IS NULL, NULL, pick(subscription_id, 'method', ['card', 'card', 'wire', 'direct debit'])) AS payment_method
FROM (
    SELECT (row_number() OVER (ORDER BY s.id, n))::INTEGER AS id, s.id AS subscription_id,
        (started_at + to_months(n::INTEGER))::DATE AS issued_on,
        (mrr * if(billing_interval = 'annual', 11, 1))::DECIMAL(10, 2) AS amount
    FROM subscriptions s, range(48) t(n)
    WHERE (billing_interval = 'monthly' OR n % 12 = 0) AND issued_on <= coalesce(canceled_at, DATE '2026-12-31')
);

CREATE TABLE support_tickets AS
SELECT id, account_id, if(roll(id, 'assigned', 15) > 0, 6 + skewed(id, 'agent', 8), NULL) AS assignee_id,
    pick(id, 'category', ['billing', 'bug', 'bug', 'how-to', 'feature request', 'outage']) AS category,
    ['low', 'normal', 'high', 'urgent'][1 + skewed(id, 'priority', 4)] AS priority,
    pick(id, 'channel', ['email', 'email', 'chat', 'phone']) AS channel,
    if(resolved_at IS NULL, pick(id, 'state', ['open', 'open', 'pending']), 'resolved') AS status,
    opened_at, resolved_at, roll(id, 'escalated', 9) = 0 AS is_escalated,
    if(resolved_at IS NOT NULL AND roll(id, 'rated', 3) > 0, 5 - skewed(id, 'score', 5), NULL) AS csat_score
FROM (
    SELECT i::INTEGER AS id, a.id AS account_id,
        date_trunc('hour', a.created_at)
            + to_hours(roll(i, 'opened', date_diff('hour', a.created_at, TIMESTAMP '2026-12-31'))) AS opened_at,
        if(roll(i, 'done', 10) > 0, past(opened_at + to_hours(1 + skewed(i, 'hours', 140))), NULL) AS resolved_at
    FROM range(1, 1101) t(i) JOIN accounts a ON a.id = 1 + skewed(i, 'account', 200)
)
ORDER BY id;

CREATE TABLE features AS
FROM (VALUES (1, 'Single Sign-On'), (2, 'Audit Log'), (3, 'API Access'), (4, 'Custom Reports'), (5, 'Sandbox')) t(id, name);

CREATE TABLE account_features AS
SELECT a.id AS account_id, f.id AS feature_id FROM accounts a, features f
WHERE roll(a.id * 10 + f.id, 'feature', 10) < 7 - f.id
ORDER BY ALL;
