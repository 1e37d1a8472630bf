CREATE TABLE customer AS
SELECT i::INTEGER AS customer_id, company(i) AS name,
    pick(i, 'industry', ['Automotive', 'Aerospace', 'Energy', 'Medical']) AS industry,
    pick(i, 'country', ['USA', 'Germany', 'Mexico', 'Canada', 'France']) AS country,
    5000 * (2 + roll(i, 'credit', 40)) AS credit_limit
FROM range(1, 61) t(i);

CREATE TABLE supplier AS
SELECT i::INTEGER AS supplier_id, company(100 + i) AS name, ['China', 'USA', 'Italy', 'India'][1 + i % 4] AS country,
    i % 3 > 0 AS is_certified
FROM range(1, 15) t(i);

CREATE TABLE part AS
SELECT i::INTEGER AS part_id,
    ['Spur', 'Drive', 'Pilot', 'Relief', 'Idler', 'Main', 'Swivel', 'Thrust'][1 + i // 5] || ' '
        || ['Gear', 'Shaft', 'Valve', 'Bracket', 'Housing'][1 + i % 5] AS name,
    ['Transmission', 'Transmission', 'Hydraulics', 'Structural', 'Castings'][1 + i % 5] AS family,
    pick(i, 'material', ['steel', 'aluminum', 'brass', 'titanium']) AS material,
    (8 + roll(i, 'cost', 15000) / 100)::DECIMAL(8, 2) AS standard_cost, roll(i, 'stock', 900) AS on_hand_qty,
    50 * (1 + roll(i, 'reorder', 6)) AS reorder_point
FROM range(40) t(i);

CREATE TABLE machine AS
SELECT i::INTEGER AS machine_id, ['Lathe', 'Mill', 'Press', 'Grinder'][1 + i % 4] AS machine_type,
    machine_type || ' ' || chr(64 + i::INTEGER) AS name, ['Toledo', 'Monterrey', 'Dayton'][1 + i % 3] AS plant,
    DATE '2023-01-02' + roll(i, 'installed', 360) AS installed_date
FROM range(1, 11) t(i);

CREATE TABLE sales_order AS
SELECT i::INTEGER AS sales_order_id, 1 + skewed(i, 'customer', 57) AS customer_id,
    DATE '2024-01-01' + roll(i, 'day', 1096) AS order_date, order_date + 20 + roll(i, 'promise', 20) AS promised_date,
    if(roll(i, 'ship', 8) > 0, past(order_date + 8 + roll(i, 'took', 30)), NULL) AS shipped_date,
    CASE WHEN shipped_date IS NOT NULL THEN 'shipped' WHEN i % 2 = 0 THEN 'cancelled' ELSE 'open' END AS status
FROM range(1, 801) t(i);

CREATE TABLE sales_order_line AS
SELECT i::INTEGER AS line_id, 1 + (i % 800)::INTEGER AS sales_order_id, part_id, 5 + skewed(i, 'qty', 200) AS quantity,
    (standard_cost * (125 + roll(i, 'markup', 60)) / 100)::DECIMAL(8, 2) AS unit_price
FROM range(1, 1901) t(i) JOIN part ON part_id = skewed(i, 'part', 38)
ORDER BY i;

CREATE TABLE work_order AS
SELECT i::INTEGER AS work_order_id, roll(i, 'part', 39) AS part_id, 1 + skewed(i, 'machine', 10) AS machine_id,
    pick(i, 'shift', ['day', 'day', 'night', 'weekend']) AS shift,
    DATE '2024-01-01' + roll(i, 'day', 1096) AS planned_start, planned_start + 4 + roll(i, 'plan', 10) AS planned_finish,
    past(planned_start + skewed(i, 'slip', 4)) AS actual_start,
    past(actual_start + 1 + roll(i, 'run', 11)) AS actual_finish, 50 + 10 * roll(i, 'batch', 40) AS planned_qty,
    if(actual_finish IS NULL, 0, skewed(i, 'scrap', 30)) AS scrap_qty,
    if(actual_finish IS NULL, 0, planned_qty - scrap_qty) AS produced_qty,
    if(scrap_qty = 0, NULL, pick(i, 'why', ['tool wear', 'setup error', 'porosity', 'out of tolerance'])) AS scrap_reason
FROM range(1, 1201) t(i);

CREATE TABLE purchase_order AS
SELECT i::INTEGER AS purchase_order_id, 1 + skewed(i, 'supplier', 13) AS supplier_id, roll(i, 'bought', 40) AS part_id,
    DATE '2024-01-01' + roll(i, 'placed', 1096) AS order_date, order_date + 21 + roll(i, 'due', 20) AS due_date,
    past(order_date + 10 + roll(i, 'transit', 35)) AS received_date, 20 + roll(i, 'lot', 400) AS quantity,
    (quantity * (400 + roll(i, 'rate', 5000)) / 100)::DECIMAL(10, 2) AS amount
FROM range(1, 601) t(i);
