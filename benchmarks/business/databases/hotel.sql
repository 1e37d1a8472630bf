CREATE TABLE properties AS FROM (VALUES
    (1, 'Harbour View', 'Signature', 'Boston', 'United States', 5),
    (2, 'The Alder', 'Signature', 'London', 'United Kingdom', 5),
    (3, 'Lakeshore Inn', 'Express', 'Chicago', 'United States', 3),
    (4, 'Casa Marina', 'Resorts', 'Lisbon', 'Portugal', 4),
    (5, 'Palm Court', 'Resorts', 'Miami', 'United States', 4),
    (6, 'Maple Lodge', 'Express', 'Toronto', 'Canada', 3),
    (7, 'Kings Yard', 'Express', 'London', 'United Kingdom', 3),
    (8, 'Dune House', 'Resorts', 'Faro', 'Portugal', 4)
) t(id, name, brand, city, country, star_rating);

CREATE TABLE amenities AS
SELECT i AS id, ['Pool', 'Spa', 'Gym', 'Parking', 'Restaurant', 'Airport Shuttle'][i] AS name FROM range(1, 7) t(i);

CREATE TABLE property_amenities AS
SELECT p.id AS property_id, a.id AS amenity_id FROM properties p, amenities a
WHERE roll(p.name || a.name, 'amenity', 10) < 6 ORDER BY ALL;

CREATE TABLE rooms AS
SELECT i AS id, 1 + roll(i, 'property', 8) AS property_id, 1 + roll(i, 'floor', 6) AS floor,
    floor * 100 + row_number() OVER (PARTITION BY property_id, floor ORDER BY i) AS room_number,
    pick(i, 'type', ['Standard', 'Standard', 'Standard', 'Deluxe', 'Deluxe', 'Family', 'Suite']) AS room_type,
    18 + roll(i, 'size', 15) + 10 * list_position(['Standard', 'Deluxe', 'Family', 'Suite'], room_type) AS size_sqm,
    roll(i, 'accessible', 7) = 0 AS is_accessible, roll(i, 'service', 15) = 0 AS out_of_service
FROM range(1, 181) t(i) ORDER BY i;

CREATE TABLE guests AS
SELECT i AS id,
    string_split('Ada Ben Carla Dev Elena Farid Grace Hugo Ines Jonas Keiko Liam Maya Noah Olga Pablo Quinn Rosa Sam '
        || 'Tara Umar Vera Wes Ximena Yusuf', ' ')[1 + i % 25] AS first_name,
    string_split('Abbott Bianchi Costa Dubois Eriksen Fischer Gupta Haddad Ito Jensen Kowalski Larsen Moreau Novak '
        || 'Okafor Pereira Rossi Silva Tanaka Weber', ' ')[1 + (i - 1) // 25] AS last_name,
    if(roll(i, 'email', 12) > 0, lower(first_name || '.' || last_name || '@example.com'), NULL) AS email,
    pick(i, 'home', ['United States', 'United States', 'United Kingdom', 'Germany', 'France', 'Canada', 'Japan'])
        AS nationality,
    pick(i, 'tier', [NULL, NULL, NULL, 'silver', 'silver', 'gold', 'platinum']) AS loyalty_tier,
    roll(i, 'marketing', 5) < 2 AS marketing_opt_in,
    if(i > 40 AND roll(i, 'referred', 6) = 0, 1 + roll(i, 'referrer', 40), NULL) AS referred_by_id,
    TIMESTAMP '2023-01-01' + to_hours(i * 66 + roll(i, 'created', 60)) AS created_at,
    if(i % 20 = 0, created_at + INTERVAL 9 DAY, NULL) AS deleted_at
FROM range(1, 501) t(i);

CREATE TABLE reservations AS
WITH stays AS (
    SELECT i, 1 + roll(i, 'guest', 1 + i * 490 // 1900) AS guest_id, 1 + roll(i, 'room', 176) AS room_id,
        TIMESTAMP '2023-01-10' + to_hours(i * 18 + roll(i, 'booked', 18)) AS booked_at,
        least(booked_at::DATE + 2 + roll(i, 'lead', 60), DATE '2026-12-24') AS check_in_date,
        1 + roll(i, 'nights', 7) AS nights, roll(i, 'fate', 100) AS fate
    FROM range(1, 1901) t(i)
)
SELECT i AS id, 'R' || (70000 + i) AS confirmation_code, guest_id, room_id,
    pick(i, 'channel', ['website', 'website', 'phone', 'expedia', 'expedia', 'travel_agent', 'corporate']) AS channel,
    CASE WHEN fate < 13 THEN 'cancelled' WHEN check_in_date > '2026-12-15' THEN 'confirmed'
        WHEN fate < 17 THEN 'no_show' WHEN check_in_date + nights > '2026-12-15' THEN 'checked_in'
        ELSE 'checked_out' END AS status,
    booked_at, check_in_date, check_in_date + nights AS check_out_date,
    if(fate < 13, booked_at + to_hours(roll(i, 'cancel', 24 * (check_in_date - booked_at::DATE - 1))), NULL)
        AS cancelled_at,
    nights, 1 + roll(i, 'adults', 3) AS adults, pick(i, 'children', [0, 0, 0, 1, 2]) AS children,
    (star_rating * 25 + size_sqm * 2 + roll(i, 'rate', 6000) / 100)::DECIMAL(8, 2) AS nightly_rate,
    nightly_rate * nights AS total_amount
FROM stays JOIN rooms r ON r.id = room_id JOIN properties p ON p.id = r.property_id
WHERE guest_id % 20 > 0 ORDER BY i;

CREATE TABLE payments AS
SELECT row_number() OVER (ORDER BY r.id, part) AS id, r.id AS reservation_id,
    pick(r.id, 'method', ['credit_card', 'credit_card', 'credit_card', 'paypal', 'bank_transfer', 'cash']) AS method,
    CASE WHEN roll(r.id || part, 'fail', 25) = 0 THEN 'failed' WHEN r.status = 'cancelled' THEN 'refunded'
        ELSE 'captured' END AS status,
    (total_amount * CASE part WHEN 'deposit' THEN 30 WHEN 'balance' THEN 70 ELSE 100 END)::INT AS amount_cents,
    if(part = 'deposit', booked_at, check_out_date + INTERVAL 10 HOUR) AS paid_at
FROM reservations r, unnest(if(roll(r.id, 'split', 3) = 0, ['deposit', 'balance'], ['whole'])) t(part)
WHERE part = 'deposit' OR r.status = 'checked_out' ORDER BY 1;
