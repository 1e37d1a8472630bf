CREATE TABLE SalesRep (SalesRepID INT PRIMARY KEY, RepName TEXT, Territory TEXT, HireDate DATE, AnnualQuota INT,
    ManagerID INT REFERENCES SalesRep);
CREATE TABLE Customer (CustomerID INT PRIMARY KEY, CustomerName TEXT, CustomerType TEXT, State TEXT,
    PaymentTerms TEXT, CreditLimit INT, OnCreditHold BOOL, AccountOpenedDate DATE, SalesRepID INT REFERENCES SalesRep);
CREATE TABLE Supplier (SupplierID INT PRIMARY KEY, SupplierName TEXT, Country TEXT, LeadTimeDays INT);
CREATE TABLE Warehouse (WarehouseID INT PRIMARY KEY, WarehouseName TEXT, PalletCapacity INT);
CREATE TABLE Item (ItemID INT PRIMARY KEY, SKU TEXT, ItemName TEXT, Category TEXT, SupplierID INT REFERENCES Supplier,
    UnitCost DECIMAL(8, 2), ListPrice DECIMAL(8, 2), WeightKg DECIMAL(5, 1), IsDiscontinued BOOL);
CREATE TABLE ItemStock (ItemID INT REFERENCES Item, WarehouseID INT REFERENCES Warehouse, QtyOnHand INT,
    ReorderPoint INT, PRIMARY KEY (ItemID, WarehouseID));
CREATE TABLE StockTransfer (TransferID INT PRIMARY KEY, ItemID INT REFERENCES Item,
    FromWarehouseID INT REFERENCES Warehouse, ToWarehouseID INT REFERENCES Warehouse, TransferDate DATE, Qty INT);
CREATE TABLE SalesOrder (SalesOrderID INT PRIMARY KEY, CustomerID INT REFERENCES Customer,
    SalesRepID INT REFERENCES SalesRep, WarehouseID INT REFERENCES Warehouse, Channel TEXT, OrderDate DATE,
    PromisedDate DATE, Status TEXT, ShipDate DATE, FreightAmt DECIMAL(8, 2));
CREATE TABLE SalesOrderLine (SalesOrderID INT REFERENCES SalesOrder, LineNum INT, ItemID INT REFERENCES Item, Qty INT,
    UnitPrice DECIMAL(8, 2), DiscountPct INT, PRIMARY KEY (SalesOrderID, LineNum));

INSERT INTO SalesRep VALUES
    (1, 'Dana Whitfield', 'West', '2023-01-02', 150000, NULL), (2, 'Marcus Bell', 'East', '2023-01-02', 160000, NULL);
INSERT INTO SalesRep VALUES
    (3, 'Lucia Ortega', 'West', '2023-01-03', 210000, 1), (4, 'Tom Brandt', 'Central', '2023-01-03', 190000, 1),
    (5, 'Anita Rao', 'East', '2023-01-04', 230000, 2), (6, 'Caleb Stone', 'South', '2023-08-14', 180000, 2),
    (7, 'Mei Lin', 'Central', '2024-03-04', 170000, 1), (8, 'Owen Pryce', 'South', '2024-10-21', 140000, 2),
    (9, 'Zara Malik', 'East', '2025-05-12', 120000, 2), (10, 'Felix Hart', 'West', '2026-11-30', 90000, 1);

INSERT INTO Customer
SELECT i, string_split('Ashford Birchwood Cedar Dockside Elmhurst Foxglove Granite Hillcrest Ironwood Juniper '
        || 'Kestrel Larkspur Millbrook Northgate Oakmont Pinecrest Quarry Redfern Stonebridge Thornton', ' ')
        [1 + i % 20] || ' ' || ['Grill', 'Bistro', 'Market', 'Academy', 'Clinic', 'Events'][1 + i % 120 // 20],
    ['Restaurant', 'Restaurant', 'Grocery', 'School', 'Hospital', 'Caterer'][1 + i % 120 // 20],
    pick(i, 'state', ['California', 'California', 'Texas', 'Texas', 'Ohio', 'Georgia', 'New York', 'Oregon']),
    pick(i, 'terms', ['Net 30', 'Net 30', 'Net 60', 'COD']), 5000 + 500 * roll(i, 'limit', 150),
    roll(i, 'hold', 11) = 0, DATE '2023-01-02' + (i * i // 11)::INT,
    if(roll(i, 'assigned', 12) > 0, 1 + roll(i, 'rep', 9), NULL)
FROM range(1, 121) t(i);

INSERT INTO Supplier VALUES
    (1, 'Pacific Pack', 'China', 45), (2, 'Norvik', 'Sweden', 28), (3, 'Brightline', 'USA', 7),
    (4, 'Delgado Hermanos', 'Mexico', 14), (5, 'Keystone Mills', 'USA', 10), (6, 'Lotus Trading', 'China', 52),
    (7, 'Rheinwerk', 'Germany', 33), (8, 'Tamarack', 'Canada', 12);

INSERT INTO Warehouse VALUES (1, 'Reno', 4200), (2, 'Dallas', 6500), (3, 'Columbus', 5100), (4, 'Savannah', 2800);

INSERT INTO Item
SELECT i, 'SK-' || (1000 + i), ['Economy', 'Premium', 'Compact', 'Jumbo'][1 + i % 4] || ' ' || string_split(
        'Napkins,Paper Cups,Straws,Degreaser,Mop Heads,Sanitizer,Stock Pot,Skillet,Sheet Pan,Foil Roll,Deli Tubs,'
        || 'Pizza Boxes,Gloves,Aprons,Hairnets', ',')[1 + (i - 1) // 4],
    ['Disposables', 'Janitorial', 'Cookware', 'Packaging', 'Safety'][1 + (i - 1) // 12], 1 + roll(i, 'supplier', 7),
    4 + roll(i, 'cost', 5000) / 100 AS cost, cost * (1.3 + roll(i, 'markup', 50) / 100),
    0.2 + roll(i, 'weight', 180) / 10, roll(i, 'discontinued', 9) = 0
FROM range(1, 61) t(i);

INSERT INTO ItemStock
SELECT ItemID, WarehouseID, greatest(0, roll(SKU || WarehouseID, 'stock', 700) - 50), 25 * (1 + roll(SKU, 'point', 5))
FROM Item, Warehouse WHERE roll(SKU || WarehouseID, 'carried', 6) > 0 ORDER BY 1, 2;

INSERT INTO StockTransfer
SELECT i, 1 + roll(i, 'moved', 60), 1 + roll(i, 'from', 4) AS origin, 1 + (origin + roll(i, 'to', 3)) % 4,
    DATE '2023-02-01' + 9 * i::INT, 10 + roll(i, 'load', 200)
FROM range(1, 156) t(i);

INSERT INTO SalesOrder
WITH placed AS (
    SELECT i, DATE '2023-01-16' + (1440 * (i / 1300) ^ 0.85)::INT AS day, roll(i, 'fate', 100) AS fate,
        (SELECT arg_min(CustomerID, roll(i || CustomerName, 'buyer', 9999) * (1 + CustomerID % 5) ^ 2)
            FROM Customer WHERE AccountOpenedDate <= day AND CustomerID % 17 > 0) AS buyer
    FROM range(1, 1301) t(i)
)
SELECT 50000 + i, buyer, if(HireDate <= day, SalesRepID, 1 + roll(i, 'cover', 5)),
    pick(i, 'warehouse', [1, 1, 2, 2, 2, 3, 3, 4]), pick(i, 'channel', ['Phone', 'Web', 'Web', 'EDI', 'Field']),
    day, day + 5 + roll(i, 'promise', 5),
    CASE WHEN fate < 6 THEN 'Cancelled' WHEN i > 1180 AND fate < 20 THEN 'Backordered' WHEN i > 1280 THEN 'Open'
        ELSE 'Shipped' END AS state_of_order,
    if(state_of_order = 'Shipped', day + 1 + roll(i, 'ship', 8), NULL), 15 + roll(i, 'freight', 18000) / 100
FROM placed JOIN Customer ON CustomerID = buyer LEFT JOIN SalesRep USING (SalesRepID) ORDER BY i;

INSERT INTO SalesOrderLine
SELECT SalesOrderID, n, ItemID, 1 + roll(SalesOrderID || n, 'qty', 60),
    ListPrice * (1 - 0.03 * (2026 - year(OrderDate))), pick(SalesOrderID || n, 'discount', [0, 0, 0, 5, 10, 15])
FROM SalesOrder, range(1, 5) t(n), Item
WHERE n <= 1 + roll(SalesOrderID, 'lines', 4) AND ItemID = 1 + (roll(SalesOrderID, 'item', 57) + 13 * n) % 57
ORDER BY 1, 2;
