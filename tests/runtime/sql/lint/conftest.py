import logging

import pytest

FILES = {
    "customers": """id,name,country,credit,referrer_id
1,Zoë Müller,USA,100,
2,O'Neil,United Kingdom,200,1
3,Ada Birch,USA,300,1
4,Eli Cedar,Peru,300,2
""",
    "orders": """id,customer_id,freight,status,ship_to,carrier,placed
1,1,10,shipped,USA,2,2030-01-05
2,1,20,shipped,Peru,1,2030-02-05
3,2,30,cancelled,USA,2,2030-07-05
4,3,30,open,Chile,1,2030-08-05
""",
    "lines": """order_id,position,product_id,quantity
1,1,1,2
1,2,2,1
2,1,1,5
3,1,2,1
3,2,3,1
""",
    "products": "id,title,price\n1,Moon Fern,5\n2,Star Cactus,7\n3,Bun Moss,7\n",
    "tickets": "id,customer_id,minutes\n1,1,15\n2,1,15\n3,2,40\n",
    "shippers": "id,company\n1,Swift\n2,Steady\n",
    "rates": """customer_id,starts,ends,rate
1,2030-01-01,2030-01-31,2
1,2030-02-01,2030-12-31,3
2,2030-01-01,2030-12-31,2
""",
    # More values than the index holds, of which it leaves out the last in the alphabet.
    "parts": "\n".join(["code", *(f"bolt {number}" for number in range(50_000)), "zirconium Washer\n"]),
}
TABLES = {
    "customers": {"foreignKeys": {"referrer_id": "customers.id"}},
    "lines": {"primaryKey": ["order_id", "position"]},
}


@pytest.fixture(scope="session")
def shop(make_pack):
    files = {f"tables/{name}.csv": text for name, text in FILES.items()}
    return make_pack(files, sources={"shop": {"type": "tables", "path": "tables", "tables": TABLES}})


@pytest.fixture
def notes(shop, caplog, monkeypatch):
    """Gives the notes on a statement. It fails if the check gave up, so that no notes means no faults."""
    monkeypatch.setenv("SENSE_MAX_SQL_CHECK_MS", "60000")
    caplog.set_level(logging.DEBUG, "sense_runtime.sql.lint")

    def notes(sql):
        found = shop.call("sql", {"query": sql}).data["notes"]
        assert not caplog.records, caplog.text
        return found

    return notes
