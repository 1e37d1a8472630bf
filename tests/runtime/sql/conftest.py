import pytest

FILES = {
    "tables/growers.csv": """id,name,country,founded,email
1,Alder Farm,Peru,1998,alder@example.org
2,"O'Neil""; --",Ireland,2004,
3,Birch Row,Peru,2011,birch@example.org
4,Cedar Hill,Kenya,2019,cedar@example.org
""",
    "tables/plants.csv": """id,name,kind,UnitPrice,height_cm,grade,hardy,grower_id,group
1,Moon Fern,Fern,12.5,40,A,true,1,north
2,Lady Fern,Fern,8,55,B,true,1,north
3,Star Cactus,Cactus,20,10,A,false,3,south
4,Old Man,Cactus,1500,90,B,false,3,south
5,Alder Farm,Palm,30,120,B,false,4,south
6,Bun Moss,Moss,3,2,A,true,2,north
7,Tree Fern,Fern,45,150,B,false,1,south
""",
    "tables/orders.csv": """id,plant_id,ordered_on,quantity,status
101,1,2030-03-04,2,shipped
102,1,2030-11-20,1,cancelled
103,3,2031-03-01,5,shipped
104,6,2031-03-31,10,shipped
105,2,2031-04-01,4,cancelled
106,1,2032-01-15,3,open
""",
}
TABLES = {
    "growers": {"primaryKey": ["id"]},
    "plants": {"primaryKey": ["id"], "foreignKeys": {"grower_id": "growers.id"}, "comment": "Seedlings for sale"},
    "orders": {"primaryKey": ["id"], "foreignKeys": {"plant_id": "plants.id"}},
}


@pytest.fixture(scope="session")
def nursery(make_pack):
    return make_pack(FILES, sources={"shop": {"type": "tables", "path": "tables", "tables": TABLES}})
