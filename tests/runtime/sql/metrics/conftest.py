import pytest

FILES = {
    "t/lands.csv": "id,name\n1,Peru\n2,Chile\n",
    "t/ports.csv": "id,city,land_id\n1,Lima,1\n2,Arica,2\n3,Cusco,1\n",
    "t/crew.csv": "id,name,boss_id,joined\n1,Ada,,2001\n2,Bo,1,2002\n3,Cy,1,2002\n",
    "t/trips.csv": """id,origin,destination,crew_id,left_on,fare,status
1,1,2,2,2031-01-10,10,done
2,1,3,3,2031-01-20,20,it's off
3,2,1,1,2031-03-05,40,done
4,3,,2,2031-04-01,80,done
""",
    "t/repairs.csv": "id,port_id,booked_on,cost\n1,1,2031-01-02,7\n2,2,2031-02-02,9\n3,1,2031-02-03,1\n",
    "t/weather.csv": "sky,hours\nclear,3\nrain,4\n",
}
TABLES = {
    "ports": {"primaryKey": ["id"], "foreignKeys": {"land_id": "lands.id"}},
    "crew": {"primaryKey": ["id"], "foreignKeys": {"boss_id": "crew.id"}},
    "trips": {"foreignKeys": {"origin": "ports.id", "destination": "ports.id", "crew_id": "crew.id"}},
    "repairs": {"foreignKeys": {"port_id": "ports.id"}},
}
SEMANTICS = {
    "tables": {
        "trips": {
            "time": "left_on",
            "synonyms": ["voyage"],
            "description": "One row per sailing",
            "columns": {"fare": {"synonyms": ["ticket price"], "description": "In soles"}},
        },
        "crew": {"time": "joined"},
    },
    "metrics": {
        "takings": {"table": "trips", "sql": "sum(fare)", "synonyms": ["sales"], "description": "Before tax"},
        "trip_count": {"table": "trips", "sql": "count(*)"},
        "mean_fare": {"formula": "takings / trip_count"},
        "upkeep": {"table": "repairs", "sql": "sum(cost)"},
        "port_count": {"table": "ports", "sql": "count(*)"},
        "hires": {"table": "crew", "sql": "count(*)"},
    },
    "segments": {"done": {"table": "trips", "where": "status = 'done'"}},
    "queries": [{"questions": ["Ports of {land}"], "sql": "SELECT city FROM ports, lands l WHERE l.name = $land"}],
}


@pytest.fixture(scope="session")
def ferries(make_pack):
    return make_pack(FILES, sources={"s": {"type": "tables", "path": "t", "tables": TABLES}}, semantics=SEMANTICS)
