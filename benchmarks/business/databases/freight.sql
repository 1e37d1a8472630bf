CREATE TABLE Depot AS
FROM (VALUES
    (1, 'Rotterdam', 'Netherlands', 18500, 24, DATE '2023-01-02'), (2, 'Hamburg', 'Germany', 14200, 18, DATE '2023-01-02'),
    (3, 'Antwerp', 'Belgium', 16100, 20, DATE '2023-01-02'), (4, 'Lyon', 'France', 8800, 10, DATE '2023-02-13'),
    (5, 'Munich', 'Germany', 9400, 12, DATE '2023-03-06'), (6, 'Milan', 'Italy', 11000, 14, DATE '2023-05-22'),
    (7, 'Lille', 'France', 6200, 8, DATE '2023-06-05'), (8, 'Poznan', 'Poland', 7300, 9, DATE '2023-09-18'),
    (9, 'Zaragoza', 'Spain', 5100, 6, DATE '2026-11-02')
) t(DepotID, DepotName, Country, FloorAreaSqm, DockCount, OpenedDate);

CREATE TABLE Carrier AS
FROM (VALUES
    (1, 'Blue Arrow', 'Road', true), (2, 'Transalpina', 'Road', true), (3, 'Norrland Cargo', 'Road', false),
    (4, 'Ironline', 'Rail', true), (5, 'Skybridge', 'Air', false), (6, 'Vistula Haulage', 'Road', false),
    (7, 'Rhine Barge', 'Water', false)
) t(CarrierID, CarrierName, TransportMode, IsPreferred);

CREATE TABLE Client AS
SELECT i::INTEGER AS ClientID, company(i * 3) AS ClientName,
    pick(i, 'sector', ['Automotive', 'Chemicals', 'Food', 'Furniture', 'Pharma']) AS Sector,
    5000 * (1 + roll(i, 'credit', 30)) AS CreditLimit, DATE '2023-01-02' + roll(i, 'since', 360) AS ContractStartDate
FROM range(1, 61) t(i);

CREATE TABLE Driver AS
SELECT i::INTEGER AS DriverID, given_name(i * 2) AS FirstName, family_name(i * 2) AS LastName,
    1 + skewed(i, 'home', 8) AS HomeDepotID, pick(i, 'licence', ['C1', 'CE', 'CE']) AS LicenceClass,
    (17 + roll(i, 'rate', 1200) / 100)::DECIMAL(6, 2) AS HourlyRate, DATE '2023-01-02' + roll(i, 'hired', 360) AS HireDate
FROM range(1, 37) t(i);

CREATE TABLE Shipment AS
SELECT i::INTEGER AS ShipmentID, 1 + skewed(i, 'client', 57) AS ClientID, 1 + skewed(i, 'carrier', 6) AS CarrierID,
    if(CarrierID IN (4, 5), NULL, 1 + roll(i, 'driver', 34)) AS DriverID,
    1 + skewed(i, 'origin', 8) AS OriginDepotID, 1 + (OriginDepotID + roll(i, 'destination', 7)) % 8 AS DestinationDepotID,
    ['Standard', 'Economy', 'Express'][1 + skewed(i, 'service', 3)] AS ServiceLevel,
    DATE '2026-12-31' - skewed(i, 'booked', 1096) AS BookedDate,
    if(roll(i, 'cancelled', 18) > 0, past(BookedDate + roll(i, 'pickup', 4)), NULL) AS PickupDate,
    BookedDate + 6 + roll(i, 'promise', 4) AS PromisedDate,
    if(roll(i, 'moving', 40) > 0, past(PickupDate + 1 + skewed(i, 'transit', 11)), NULL) AS DeliveredDate,
    CASE WHEN roll(i, 'cancelled', 18) = 0 THEN 'Cancelled' WHEN PickupDate IS NULL THEN 'Booked'
        WHEN DeliveredDate IS NULL THEN 'In Transit' ELSE 'Delivered' END AS Status,
    80 + skewed(i, 'weight', 22000) AS WeightKg, 1 + WeightKg // 750 AS PalletCount,
    120 + roll(OriginDepotID * DestinationDepotID, 'distance', 1300) AS DistanceKm,
    (90 + DistanceKm * (0.7 + WeightKg / 20000) + roll(i, 'price', 9000) / 100)::DECIMAL(10, 2) AS FreightCharge,
    (FreightCharge * (62 + roll(i, 'cost', 42)) / 100)::DECIMAL(10, 2) AS CarrierCost,
    roll(i, 'hazard', 12) = 0 AS IsHazardous
FROM range(1, 2401) t(i);

CREATE TABLE Surcharge AS
SELECT (row_number() OVER (ORDER BY ShipmentID, n))::INTEGER AS SurchargeID, ShipmentID,
    ['Fuel', 'Toll', 'Waiting Time', 'Customs'][n] AS SurchargeType,
    (10 + roll(ShipmentID * 10 + n, 'amount', 14000) / 100)::DECIMAL(8, 2) AS Amount
FROM Shipment, range(1, 5) t(n) WHERE PickupDate IS NOT NULL AND roll(ShipmentID * 10 + n, 'charged', 3 * n) = 0;

CREATE TABLE Claim AS
SELECT (row_number() OVER (ORDER BY ShipmentID))::INTEGER AS ClaimID, ShipmentID,
    ['Damage', 'Shortage', 'Delay', 'Theft'][1 + skewed(ShipmentID, 'kind', 4)] AS ClaimType,
    past(DeliveredDate + roll(ShipmentID, 'filed', 14)) AS FiledDate,
    if(roll(ShipmentID, 'settled', 4) > 0, past(FiledDate + 5 + roll(ShipmentID, 'wait', 70)), NULL) AS SettledDate,
    (100 + skewed(ShipmentID, 'claimed', 600000) / 100)::DECIMAL(10, 2) AS ClaimedAmount,
    if(SettledDate IS NULL, NULL, ClaimedAmount * pick(ShipmentID, 'paid', [1, 1, 0.5, 0.8]))::DECIMAL(10, 2) AS PaidAmount
FROM Shipment WHERE roll(ShipmentID, 'claim', 13) = 0 AND FiledDate IS NOT NULL;
