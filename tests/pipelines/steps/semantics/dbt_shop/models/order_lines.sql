select
    order_number * 10 + line as line_id,
    order_number,
    placed_at,
    case when (order_number + line) % 11 > 0 then (order_number * 17 + line * 29) % 90 + 5.25 end::double as price
from {{ ref('orders') }}, range(3) as lines(line)
where line <= order_number % 3
