CREATE TABLE dim_customers AS
SELECT i AS customer_id, given_name(i) AS first_name, family_name(i) AS last_name,
    lower(first_name || '.' || last_name) || '@example.com' AS email,
    ['California', 'Texas', 'New York', 'Florida', 'Illinois', 'Oregon', 'Ohio'][1 + skewed(i, 'state', 7)] AS state,
    pick(i, 'source', ['Instagram', 'Google', 'Google', 'Referral', 'Podcast', 'TikTok']) AS acquisition_source,
    ['bronze', 'silver', 'gold'][1 + skewed(i, 'tier', 3)] AS loyalty_tier,
    roll(i, 'news', 5) < 3 AS is_newsletter_subscriber,
    TIMESTAMP '2023-01-01 06:00' + to_hours(i * 84 + roll(i, 'hour', 80)) AS signed_up_at,
    if(i % 25 = 0, signed_up_at + INTERVAL 9 DAY, NULL) AS deleted_at
FROM range(1, 401) t(i);

CREATE TABLE dim_products AS
SELECT i + 1 AS product_id, ['Alpine', 'Coastal', 'Harbor', 'Prairie', 'Canyon'][1 + i // 12] || ' ' || [
        'Tent', 'Lantern', 'Hammock', 'Parka', 'Fleece', 'Beanie', 'Boots', 'Sandals', 'Sneakers', 'Kettle', 'Skillet', 'Mug'
    ][1 + i % 12] AS product_name,
    ['Camping', 'Apparel', 'Footwear', 'Kitchen'][1 + i % 12 // 3] AS category,
    pick(i, 'brand', ['Northpeak', 'Wildroot', 'Tidewater', 'Ironleaf', 'Solstice']) AS brand,
    899 + 100 * skewed(i, 'price', 260) AS list_price_cents,
    list_price_cents * (35 + roll(i, 'cost', 30)) // 100 AS unit_cost_cents,
    150 + roll(i, 'weight', 3500) AS weight_grams, roll(i, 'active', 7) > 0 AS is_active
FROM range(60) t(i);

CREATE TABLE dim_promotions AS
FROM (VALUES (1, 'WELCOME10', 10), (2, 'SPRING15', 15), (3, 'FLASH25', 25), (4, 'FRIENDS20', 20), (5, 'COMEBACK30', 30))
    t(promotion_id, promo_code, percent_off);

CREATE TEMP TABLE headers AS
SELECT 10000 + i AS order_id, customer_id, if(roll(i, 'promoted', 4) = 0, 1 + skewed(i, 'promo', 4), NULL) AS promotion_id,
    signed_up_at + to_days(roll(i, 'day', date_diff('day', signed_up_at, DATE '2026-12-31'))) AS ordered_at,
    CASE roll(i, 'status', 25) WHEN 0 THEN 'cancelled' WHEN 1 THEN 'cancelled' WHEN 2 THEN 'processing' END AS held,
    if(held IS NULL, past(ordered_at + to_days(1 + skewed(i, 'ship', 6))), NULL) AS shipped_at,
    if(roll(i, 'lost', 20) > 0, past(shipped_at + to_days(1 + skewed(i, 'transit', 9))), NULL) AS delivered_at
FROM range(1, 1501) t(i) JOIN dim_customers ON customer_id = 1 + skewed(i, 'customer', 400)
WHERE deleted_at IS NULL;

CREATE TABLE fct_order_items AS
SELECT row_number() OVER (ORDER BY order_id, n) AS order_item_id, order_id, product_id,
    1 + skewed(order_id * 10 + n, 'quantity', 4) AS quantity, list_price_cents AS unit_price_cents,
    quantity * unit_price_cents * coalesce(percent_off, 0) // 100 AS discount_cents,
    quantity * unit_price_cents - discount_cents AS line_total_cents
FROM headers LEFT JOIN dim_promotions USING (promotion_id) JOIN range(3) t(n) ON n <= skewed(order_id, 'lines', 3)
JOIN dim_products ON product_id = 1 + (skewed(order_id, 'product', 57) + n * 17) % 57
ORDER BY order_item_id;

CREATE TABLE fct_orders AS
SELECT order_id, customer_id, promotion_id,
    CASE WHEN delivered_at IS NOT NULL THEN 'delivered' WHEN shipped_at IS NOT NULL THEN 'shipped'
        ELSE coalesce(held, 'processing') END AS order_status,
    pick(order_id, 'channel', ['web', 'web', 'web', 'mobile app', 'mobile app', 'marketplace']) AS sales_channel,
    pick(order_id, 'pay', ['credit card', 'credit card', 'PayPal', 'Apple Pay']) AS payment_method,
    roll(order_id, 'gift', 9) = 0 AS is_gift, order_total_cents,
    pick(order_id, 'fee', [0, 0, 499, 799, 1499]) AS shipping_fee_cents, ordered_at, shipped_at, delivered_at,
    if(roll(order_id, 'deleted', 50) = 0, ordered_at + INTERVAL 1 HOUR, NULL) AS deleted_at
FROM headers JOIN (SELECT order_id, sum(line_total_cents) AS order_total_cents FROM fct_order_items GROUP BY ALL) USING (order_id)
ORDER BY order_id;

CREATE TABLE fct_refunds AS
SELECT row_number() OVER (ORDER BY order_id) AS refund_id, order_id,
    ['wrong size', 'damaged', 'changed mind', 'arrived late'][1 + skewed(order_id, 'reason', 4)] AS refund_reason,
    order_total_cents // pick(order_id, 'part', [1, 1, 2, 4]) AS refund_amount_cents,
    past(delivered_at + to_days(2 + roll(order_id, 'refunded', 25))) AS refunded_at
FROM fct_orders WHERE roll(order_id, 'refund', 8) = 0 AND refunded_at IS NOT NULL AND deleted_at IS NULL;

CREATE TABLE fct_reviews AS
SELECT row_number() OVER (ORDER BY order_item_id) AS review_id, product_id, customer_id,
    5 - skewed(order_item_id, 'stars', 5) AS rating, past(delivered_at + INTERVAL 6 DAY) AS reviewed_at
FROM fct_order_items JOIN fct_orders USING (order_id)
WHERE roll(order_item_id, 'review', 4) = 0 AND reviewed_at IS NOT NULL;
