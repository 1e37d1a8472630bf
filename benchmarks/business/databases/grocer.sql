CREATE TEMP TABLE shops AS
FROM (VALUES
    (0, 'Riverside', 'North', 18500, '2023-01-09'), (1, 'Old Town', 'South', 9200, '2023-02-13'),
    (2, 'Hillcrest', 'East', 22000, '2023-04-03'), (3, 'Harbour', 'West', 14300, '2023-06-19'),
    (4, 'Maple Park', 'North', 7600, '2023-10-02'), (5, 'Airport', 'South', 4100, '2024-03-11'),
    (6, 'Lakeview', 'East', 16800, '2024-09-16'), (7, 'Kingsway', 'West', 11900, '2025-05-05'),
    (8, 'Elm Street', 'North', 12700, '2026-12-28')
) t(n, store, region, area, opened);

CREATE TEMP TABLE goods AS
FROM (VALUES
    (0, 'Bananas', 'Produce', 1.29), (1, 'Whole Milk', 'Dairy', 2.49), (2, 'Sourdough', 'Bakery', 4.79),
    (3, 'Chicken Breast', 'Meat', 8.99), (4, 'Coffee', 'Beverages', 11.49), (5, 'Ice Cream', 'Frozen', 5.59),
    (6, 'Avocados', 'Produce', 3.19), (7, 'Cheddar', 'Dairy', 6.39), (8, 'Croissants', 'Bakery', 3.89),
    (9, 'Ground Beef', 'Meat', 7.49), (10, 'Orange Juice', 'Beverages', 4.29), (11, 'Pizza', 'Frozen', 6.99),
    (12, 'Strawberries', 'Produce', 4.99), (13, 'Greek Yogurt', 'Dairy', 1.89), (14, 'Bagels', 'Bakery', 3.49),
    (15, 'Ribeye', 'Meat', 18.99)
) t(n, product, category, price);

CREATE TABLE stores AS SELECT store AS "Store", area AS "Floor Space", opened::DATE AS "Opening Date" FROM shops;

CREATE TABLE sales AS
SELECT DATE '2024-01-01' + roll(i, 'day', 1096) AS "Date", store AS "Store", region AS "Region", product AS "Product",
    category AS "Category", 1 + skewed(i, 'units', 240) AS "Units Sold",
    (price * (90 + roll(i, 'price', 21)) / 100)::DECIMAL(8, 2) AS "Unit Price",
    "Units Sold" * "Unit Price" AS "Revenue",
    ("Units Sold" * price * (55 + g.n + roll(i, 'cost', 28)) / 100)::DECIMAL(10, 2) AS "Total Cost"
FROM range(4000) t(i) JOIN shops s ON s.n = roll(i, 'store', 8) JOIN goods g ON g.n = skewed(i, 'product', 16)
WHERE "Date" >= opened::DATE
ORDER BY "Date", i;

CREATE TABLE budget AS
SELECT (DATE '2024-01-01' + to_months(i::INTEGER))::DATE AS "Month", store AS "Store",
    4000 + 50 * roll(i * 10 + n, 'budget', 60) AS "Budget Amount"
FROM range(36) t(i), shops
WHERE "Month" >= opened::DATE
ORDER BY ALL;
