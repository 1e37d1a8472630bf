"""A made-up online shop, as dbt marts exported to CSV, with amounts in cents and soft deletes."""

from pathlib import Path
from typing import Any

from benchmarks.business.databases.generator import write_csv

_KEYS = {
    "fct_orders": {"customer_id": "dim_customers.customer_id", "promotion_id": "dim_promotions.promotion_id"},
    "fct_order_items": {"order_id": "fct_orders.order_id", "product_id": "dim_products.product_id"},
    "fct_refunds": {"order_id": "fct_orders.order_id"},
    "fct_reviews": {"product_id": "dim_products.product_id", "customer_id": "dim_customers.customer_id"},
}


def write(folder: Path) -> dict[str, Any]:
    write_csv("webshop", folder)
    tables = {table: {"foreignKeys": keys} for table, keys in _KEYS.items()}
    return {"webshop": {"type": "tables", "path": "*.csv", "tables": tables}}
