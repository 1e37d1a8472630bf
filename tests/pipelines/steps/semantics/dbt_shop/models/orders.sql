-- No order falls in May 2024, and some belong to no known customer.
select
    range as order_number,
    range * 7 % 13 as buyer,
    timestamp '2023-11-03 09:30' + to_hours(range * 53) as placed_at,
    ['paid', 'paid', 'refunded', 'open', 'paid'][1 + range % 5] as status,
    (range % 4 * 2.5)::double as shipping
from range(200)
where date_trunc('month', placed_at) <> date '2024-05-01'
