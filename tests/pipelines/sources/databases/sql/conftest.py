"""Databases on real MariaDB and MySQL servers, which the account `reader` may only SELECT from."""

import itertools

import pytest

from scripts import mysql_server

PASSWORD = "p@ss/w'rd %zz#hunter2"


class Shop:
    def __init__(self, owner_url, name):
        self.name, self.owner_url = name, f"{owner_url}/{name}"
        self.kind, self.place = owner_url.partition(":")[0], self.owner_url.partition("@")[2]
        self.source = {"type": "sql", "dsn": f"{self.kind}://reader:${{MYSQL_READER}}@{self.place}"}

    def run(self, script):
        mysql_server.run(self.owner_url, script)


@pytest.fixture(scope="package", params=["mariadb", "mysql"])
def create_shop(request):
    if mysql_server.server_program(request.param) is None:
        pytest.skip(mysql_server.MISSING[request.param])
    numbers = itertools.count()

    def create(script, grants="GRANT SELECT ON * TO reader"):
        shop = Shop(url, f"shop{next(numbers)}")
        mysql_server.run(url, f"CREATE DATABASE {shop.name} CHARACTER SET utf8mb4")
        shop.run(f"{script}; {grants}")
        return shop

    with mysql_server.throwaway_server(request.param) as url, pytest.MonkeyPatch.context() as patch:
        patch.setenv("MYSQL_READER", PASSWORD)
        # A zone and a limit that a reader must not depend on.
        mysql_server.run(
            url,
            f'CREATE USER reader IDENTIFIED BY "{PASSWORD}"; SET GLOBAL time_zone = "+05:30", sql_select_limit = 100',
        )
        yield create
