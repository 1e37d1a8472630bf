CREATE TABLE dept AS
FROM (VALUES
    ('ENG', 'Engineering', 'Product', 3200000), ('SLS', 'Sales', 'Commercial', 2100000),
    ('OPS', 'Operations', 'Corporate', 1500000), ('MKT', 'Marketing', 'Commercial', 1250000),
    ('DSN', 'Design', 'Product', 700000), ('FIN', 'Finance', 'Corporate', 640000), ('LGL', 'Legal', 'Corporate', 380000),
    ('RSC', 'Research', 'Product', 150000)
) t(dept_cd, dept_name, division, budget_amt);

CREATE TABLE employee AS
SELECT 1000 + i AS emp_no, given_name(i) AS first_nm, family_name(i) AS last_nm,
    ['ENG', 'SLS', 'OPS', 'MKT', 'DSN', 'FIN', 'LGL'][if(i <= 7, i, 1 + skewed(i, 'dept', 7))] AS dept_cd,
    CASE WHEN i > 7 THEN 1000 + list_position(['ENG', 'SLS', 'OPS', 'MKT', 'DSN', 'FIN', 'LGL'], dept_cd) WHEN i > 1 THEN 1001 END
        AS mgr_emp_no,
    if(i <= 7, 'Director', ['Associate', 'Analyst', 'Specialist', 'Principal'][1 + skewed(i, 'title', 4)]) AS job_title,
    pick(i, 'office', ['London', 'London', 'Leeds', 'Bristol', 'Glasgow']) AS office, pick(i, 'gender', ['F', 'M']) AS gender,
    ['full-time', 'part-time', 'contractor'][1 + skewed(i, 'type', 5) // 2] AS emp_type,
    if(roll(i, 'remote', 4) = 0, 'Y', 'N') AS remote_flg,
    if(i <= 7, 95000, 28000) + 50 * skewed(i, 'salary', 1300) AS annual_salary,
    DATE '2023-01-02' + if(i <= 7, i::INTEGER, 10 + greatest(0, roll(i, 'hired', 1900) - 460) + roll(i, 'day', 9)) AS hire_dt,
    if(i > 7 AND roll(i, 'left', 3) = 0, past(hire_dt + 90 + roll(i, 'stay', 800)), NULL) AS term_dt,
    if(term_dt IS NULL, NULL, pick(i, 'why', ['resigned', 'resigned', 'redundancy', 'dismissed'])) AS term_reason
FROM range(1, 141) t(i);

CREATE TEMP TABLE stays AS
SELECT emp_no, hire_dt, (coalesce(term_dt, DATE '2026-12-31') - hire_dt)::INTEGER AS days, annual_salary FROM employee;

CREATE TABLE payslip AS
SELECT row_number() OVER (ORDER BY n, emp_no) AS payslip_id, emp_no, (DATE '2023-01-25' + to_months(n::INTEGER))::DATE AS pay_dt,
    (annual_salary / 12)::DECIMAL(10, 2) AS base_pay,
    if(roll(emp_no * 100 + n, 'extra', 5) = 0, 1 + roll(emp_no * 100 + n, 'hours', 20), 0) AS overtime_hrs,
    (overtime_hrs * annual_salary / 1300)::DECIMAL(10, 2) AS overtime_pay,
    if(n % 12 = 2 AND emp_no % 9 > 0, 100 * roll(emp_no * 100 + n, 'bonus', 60), 0) AS bonus_amt,
    base_pay + overtime_pay + bonus_amt AS gross_pay, (gross_pay * 0.24)::DECIMAL(10, 2) AS tax_amt,
    (base_pay * 0.05)::DECIMAL(10, 2) AS pension_amt, gross_pay - tax_amt - pension_amt AS net_pay
FROM stays, range(48) t(n) WHERE pay_dt BETWEEN hire_dt AND hire_dt + days
ORDER BY payslip_id;

CREATE TABLE expense_claim AS
SELECT i AS claim_id, emp_no, ['Travel', 'Meals', 'Hotel', 'Equipment', 'Software'][1 + skewed(i, 'kind', 5)] AS category,
    (8 + skewed(i, 'amount', 120000) / 100)::DECIMAL(10, 2) AS claim_amt, hire_dt + roll(i, 'day', days) AS submit_dt,
    pick(i, 'status', ['approved', 'approved', 'approved', 'approved', 'approved', 'rejected', 'pending']) AS status,
    if(status = 'approved', past(submit_dt + 3 + skewed(i, 'wait', 40)), NULL) AS reimb_dt,
    if(roll(i, 'receipt', 8) > 0, 'Y', 'N') AS receipt_flg
FROM range(1, 901) t(i) JOIN stays ON emp_no = 1001 + skewed(i, 'claimant', 140)
ORDER BY i;

CREATE TABLE leave_req AS
SELECT i AS req_id, emp_no, ['annual', 'annual', 'sick', 'unpaid', 'parental'][1 + skewed(i, 'kind', 5)] AS leave_type,
    hire_dt + roll(i, 'day', days) AS start_dt, 1 + skewed(i, 'length', 14) AS num_days, start_dt + num_days - 1 AS end_dt,
    if(roll(i, 'status', 10) > 0, 'approved', 'declined') AS status
FROM range(1, 801) t(i) JOIN stays ON emp_no = 1001 + roll(i, 'absentee', 140)
ORDER BY i;

CREATE TABLE course AS
FROM (VALUES
    ('FA1', 'First Aid', 7, 180), ('DP1', 'Data Protection', 2, 45), ('LD1', 'Leadership', 21, 1400),
    ('NG1', 'Negotiation', 14, 850), ('PS1', 'Public Speaking', 6, 390)
) t(course_cd, course_name, duration_hrs, fee_amt);

CREATE TABLE emp_training AS
SELECT emp_no, course_cd, hire_dt + roll(emp_no || course_cd, 'day', days) AS completed_dt
FROM stays, course WHERE roll(emp_no || course_cd, 'taken', 30) > 12 + duration_hrs // 2
ORDER BY ALL;
