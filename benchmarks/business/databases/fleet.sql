CREATE TABLE make AS
FROM (VALUES
    (1, 'Toyota', 'Japan'), (2, 'Ford', 'United States'), (3, 'Volkswagen', 'Germany'), (4, 'Honda', 'Japan'),
    (5, 'BMW', 'Germany'), (6, 'Kia', 'South Korea'), (7, 'Volvo', 'Sweden'), (8, 'Fiat', 'Italy')
) t(id, make_name, country);

CREATE TABLE fuel_type AS FROM (VALUES (1, 'Petrol'), (2, 'Diesel'), (3, 'Hybrid'), (4, 'Electric')) t(id, fuel_type);

CREATE TABLE body_style AS
FROM (VALUES (1, 'SUV'), (2, 'Sedan'), (3, 'Hatchback'), (4, 'Coupe'), (5, 'Convertible')) t(id, body_style);

CREATE TABLE colour AS
FROM (VALUES (1, 'Black'), (2, 'White'), (3, 'Grey'), (4, 'Blue'), (5, 'Red'), (6, 'Beige'), (7, 'Green')) t(id, colour);

CREATE TABLE vehicle AS
SELECT i::INTEGER AS id,
    ['Aurora', 'Breeze', 'Comet', 'Drift', 'Echo', 'Falcon', 'Glide', 'Horizon', 'Ion', 'Jetty', 'Koda'][1 + i % 11]
        || ' ' || ['LX', 'GT', 'SE', 'RS', 'XL', 'CS', 'ZR'][1 + i % 7]
        || ['', ' Plus', ' Max', ' Tour', ' Prime'][1 + i // 77] AS vehicle_name,
    1 + skewed(i, 'make', 8) AS make_id, 1 + skewed(i, 'fuel', 4) AS fuel_type_id,
    1 + skewed(i, 'body', 5) AS body_style_id, 1 + skewed(i, 'exterior', 7) AS exterior_colour_id,
    1 + skewed(i, 'interior', 6) AS interior_colour_id,
    if(roll(i, 'painted', 6) > 0, 1 + skewed(i, 'roof', 5), NULL) AS roof_colour_id,
    2012 + roll(i, 'year', 12) AS model_year, pick(i, 'gears', ['automatic', 'automatic', 'manual']) AS transmission,
    500 + (i * 7919 % 149993)::INTEGER AS mileage, 70 + (i * 53 % 383)::INTEGER AS horsepower,
    if(i % 13 > 0, 950 + (i * 211 % 1399)::INTEGER, NULL) AS weight_kg, 7000 + (i * 173 % 997)::INTEGER * 55 AS list_price
FROM range(1, 381) t(i);

CREATE TABLE equipment AS
FROM (VALUES
    (1, 'Navigation', 650), (2, 'Heated Seats', 400), (3, 'Cruise Control', 300), (4, 'Parking Sensors', 350),
    (5, 'Sunroof', 1100), (6, 'Tow Bar', 550), (7, 'Alloy Wheels', 900), (8, 'Night Vision', 2100), (9, 'Snow Chains', 120)
) t(id, equipment_name, price);

CREATE TABLE vehicle_equipment AS
SELECT v.id AS vehicle_id, e.id AS equipment_id
FROM vehicle v, equipment e
WHERE roll(v.id * 10 + e.id, 'fitted', 16) < 9 - e.id
ORDER BY ALL;

CREATE TABLE criterion AS
FROM (VALUES (1, 'Safety'), (2, 'Comfort'), (3, 'Handling'), (4, 'Braking'), (5, 'Reliability')) t(id, criterion_name);

CREATE TABLE test_score AS
SELECT v.id AS vehicle_id, c.id AS criterion_id, 20 + (v.id * (37 + c.id * 16) % 797 / 10)::DECIMAL(4, 1) AS score
FROM vehicle v, criterion c
WHERE roll(v.id, 'tested', 12) > 0
ORDER BY ALL;

CREATE TABLE sale AS
SELECT (row_number() OVER (ORDER BY v.id))::INTEGER AS id, v.id AS vehicle_id,
    DATE '2023-01-05' + (v.id * 389 % 1451) AS sale_date, list_price - 10 * roll(v.id, 'off', 250) AS sale_price,
    person(v.id + 40) AS buyer_name, person(1 + skewed(v.id, 'seller', 6)) AS salesperson,
    pick(v.id, 'method', ['cash', 'loan', 'loan', 'lease']) AS payment_method
FROM vehicle v
WHERE roll(v.id, 'sold', 10) < 7
ORDER BY v.id;
