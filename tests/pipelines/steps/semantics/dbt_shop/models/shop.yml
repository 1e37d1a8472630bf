models:
  - name: days
    time_spine: {standard_granularity_column: date_day}
    columns: [{name: date_day, granularity: day}]
  - name: customers
    description: Everyone who has an account
  - name: orders
    columns:
      - name: shipping
        description: What delivery was charged at
      - name: buyer
        data_tests:
          - relationships: {arguments: {to: ref('customers'), field: id}}

semantic_models:
  - name: customers
    model: ref('customers')
    entities: [{name: customer, type: primary, expr: id}]
    dimensions: [{name: region, type: categorical}]
  - name: orders
    model: ref('orders')
    defaults: {agg_time_dimension: placed_on}
    entities:
      - {name: order_id, type: primary, expr: order_number}
      - {name: customer, type: foreign, expr: buyer}
    dimensions:
      - {name: placed_on, type: time, expr: placed_at, type_params: {time_granularity: day}}
      - {name: status, type: categorical}
      - {name: is_shipped_free, type: categorical, expr: shipping = 0}
    measures:
      - {name: order_count, agg: sum, expr: 1}
      - {name: shipping, agg: sum}
      - {name: buyers, agg: count_distinct, expr: buyer}
  - name: order_lines
    model: ref('order_lines')
    defaults: {agg_time_dimension: sold_on}
    entities:
      - {name: line, type: primary, expr: line_id}
      - {name: order_id, type: foreign, expr: order_number}
    dimensions:
      - {name: sold_on, type: time, expr: placed_at, type_params: {time_granularity: day}}
    measures:
      - {name: revenue, agg: sum, expr: price}

metrics:
  - {name: revenue, label: Takings, type: simple, type_params: {measure: revenue}}
  - {name: order_count, label: Order count, type: simple, type_params: {measure: order_count}}
  - {name: buyers, label: Buyers, type: simple, type_params: {measure: buyers}}
  - name: shipping
    label: Shipping
    type: simple
    type_params: {measure: {name: shipping, join_to_timespine: true, fill_nulls_with: 0}}
  - name: paid_revenue
    label: Paid revenue
    type: simple
    type_params: {measure: revenue}
    filter: "{{ Dimension('order_id__status') }} = 'paid'"
  - {name: basket, label: Basket, type: ratio, type_params: {numerator: revenue, denominator: order_count}}
  - name: revenue_change
    label: Revenue change
    type: derived
    type_params:
      expr: revenue - revenue_before
      metrics: [{name: revenue}, {name: revenue, alias: revenue_before, offset_window: 1 month}]
  - name: billed
    label: Billed
    type: derived
    type_params: {expr: revenue + shipping, metrics: [{name: revenue}, {name: shipping}]}
  - {name: revenue_to_date, label: Revenue to date, type: cumulative, type_params: {measure: revenue}}
  - name: recent_buyers
    label: Recent buyers
    type: cumulative
    type_params: {measure: buyers, cumulative_type_params: {window: 14 days, period_agg: last}}
