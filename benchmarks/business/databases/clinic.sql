CREATE TABLE insurers AS
FROM (VALUES
    (1, 'BlueRiver', 'commercial'), (2, 'Medicare', 'government'), (3, 'Unity Health', 'commercial'),
    (4, 'Medicaid', 'government'), (5, 'Evergreen', 'commercial')
) t(insurer_id, insurer_name, payer_type);

CREATE TABLE doctors AS
SELECT i::INTEGER AS doctor_id, person(600 + i) AS doctor_name,
    ['Cardiology', 'Pediatrics', 'Dermatology', 'Orthopedics', 'Family Medicine'][1 + i % 5] AS specialty,
    ['Downtown', 'Northgate', 'Westfield'][1 + i % 3] AS location, DATE '2023-01-02' + roll(i, 'hired', 360) AS hire_date,
    i % 4 = 0 AS is_part_time
FROM range(1, 15) t(i);

CREATE TABLE patients AS
SELECT i::INTEGER AS patient_id, person(i) AS patient_name, pick(i, 'gender', ['female', 'male']) AS gender,
    2 + roll(i, 'age', 88) AS age, pick(i, 'city', ['Springfield', 'Fairview', 'Clayton', 'Ashland']) AS city,
    if(roll(i, 'insured', 8) > 0, 1 + skewed(i, 'insurer', 5), NULL) AS insurer_id,
    DATE '2023-01-02' + (i * 3.6)::INTEGER AS registered_date
FROM range(1, 401) t(i);

CREATE TABLE appointments AS
SELECT i::INTEGER AS appointment_id, patient_id, 1 + skewed(i, 'doctor', 14) AS doctor_id,
    registered_date + roll(i, 'day', DATE '2027-01-01' - registered_date) AS appointment_date,
    greatest(registered_date, appointment_date - roll(i, 'lead', 40)) AS booked_date,
    pick(i, 'type', ['checkup', 'follow-up', 'consultation', 'procedure', 'telehealth']) AS visit_type,
    CASE roll(i, 'status', 9) WHEN 0 THEN 'cancelled' WHEN 1 THEN 'no-show' ELSE 'completed' END AS status,
    if(status = 'completed', 10 + skewed(i, 'long', 70), NULL) AS duration_minutes,
    if(status = 'completed', skewed(i, 'wait', 60), NULL) AS wait_minutes
FROM range(1, 2201) t(i) JOIN patients ON patient_id = 1 + skewed(i, 'patient', 400)
ORDER BY i;

CREATE TABLE charges AS
SELECT (appointment_id * 2 + k)::INTEGER AS charge_id, appointment_id, appointment_date AS charge_date,
    if(k = 0, 'Exam', pick(charge_id, 'service', ['X-ray', 'Blood Test', 'Vaccination', 'MRI', 'ECG'])) AS service,
    (40 + skewed(charge_id, 'amount', if(service = 'MRI', 180000, 40000)) / 100)::DECIMAL(10, 2) AS amount,
    CASE roll(charge_id, 'claim', 10) WHEN 0 THEN 'denied' WHEN 1 THEN 'pending' ELSE 'settled' END AS claim_status
FROM appointments, range(2) t(k)
WHERE status = 'completed' AND (k = 0 OR roll(appointment_id, 'extra', 2) = 0)
ORDER BY charge_id;

CREATE TABLE payments AS
SELECT (row_number() OVER (ORDER BY charge_id))::INTEGER AS payment_id, charge_id,
    least(charge_date + roll(charge_id, 'delay', 70), DATE '2026-12-31') AS payment_date,
    (amount * pick(charge_id, 'part', [1, 1, 0.8, 0.6]))::DECIMAL(10, 2) AS paid_amount,
    pick(charge_id, 'method', ['ACH', 'ACH', 'card', 'cash', 'check']) AS payment_method
FROM charges WHERE claim_status = 'settled';
