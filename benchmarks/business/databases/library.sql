CREATE TABLE branches AS
FROM (VALUES
    (1, 'Central', 'Ashford', 1952, 2400), (2, 'Riverside', 'Ashford', 1978, 900), (3, 'Hillcrest', 'Belmont', 1994, 650),
    (4, 'Old Mill', 'Belmont', 1966, 1100), (5, 'Lakeview', 'Clayton', 2011, 1500), (6, 'Northgate', 'Dover', 2019, 480)
) t(branch_id, branch_name, city, opening_year, floor_area);

CREATE TABLE members AS
SELECT i::INTEGER AS member_id, given_name(i) AS first_name, family_name(i) AS last_name,
    pick(i, 'gender', ['female', 'male']) AS gender, 12 + roll(i, 'age', 70) AS age,
    if(roll(i, 'mail', 8) > 0, lower(given_name(i) || '.' || family_name(i)) || '@example.org', NULL) AS email,
    pick(i, 'type', ['Standard', 'Standard', 'Premium', 'Concession']) AS membership_type,
    1 + skewed(i, 'branch', 6) AS branch_id, DATE '2023-01-02' + (i * 4)::INTEGER AS join_date
FROM range(1, 241) t(i);

CREATE TABLE authors AS
SELECT i::INTEGER AS author_id, person(i + 300) AS author_name,
    pick(i, 'country', ['Canada', 'Ireland', 'Nigeria', 'India', 'Japan', 'Chile']) AS country,
    if(i % 11 > 0, 1900 + (i * 37 % 71)::INTEGER, NULL) AS birth_year
FROM range(1, 61) t(i);

CREATE TABLE books AS
SELECT i::INTEGER AS book_id,
    ['Silent', 'Crimson', 'Hidden', 'Winter', 'Broken', 'Golden', 'Distant', 'Hollow', 'Burning', 'Paper', 'Iron',
        'Velvet', 'Bitter'][1 + i % 13] || ' ' ||
    ['Harbor', 'Garden', 'Crown', 'Voyage', 'Orchard', 'Mirror', 'Lantern', 'Bridge', 'Island', 'Tower', 'Compass',
        'Meadow', 'Promise', 'Empire', 'Feather', 'Valley', 'Storm'][1 + i % 17] AS title,
    pick(i, 'genre', ['Mystery', 'Fantasy', 'Biography', 'History', 'Poetry', 'Science Fiction']) AS genre,
    ['English', 'Spanish', 'French', 'German'][1 + skewed(i, 'language', 4)] AS language,
    pick(i, 'publisher', ['Alder Press', 'Kestrel House', 'Lumen Editions', 'Quarry Publishing']) AS publisher,
    2022 - skewed(i, 'year', 40) AS publication_year, 80 + (i * 131 % 811)::INTEGER AS num_pages,
    (6 + i * 97 % 443 / 10)::DECIMAL(6, 2) AS price,
    if(i % 9 > 0, (2 + roll(i, 'rating', 300) / 100)::DECIMAL(3, 2), NULL) AS rating
FROM range(1, 201) t(i);

CREATE TABLE book_authors AS
SELECT DISTINCT book_id, 1 + skewed(book_id * 3 + n, 'author', 58) AS author_id
FROM books, range(3) t(n)
WHERE n <= skewed(book_id, 'authors', 3)
ORDER BY ALL;

CREATE TABLE loans AS
SELECT i::INTEGER AS loan_id, member_id, 1 + skewed(i, 'book', 195) AS book_id,
    if(roll(i, 'away', 4) = 0, 1 + roll(i, 'branch', 6), branch_id) AS branch_id,
    join_date + roll(i, 'day', DATE '2026-12-31' - join_date) AS loan_date, loan_date + 21 AS due_date,
    if(roll(i, 'kept', 15) > 0, past(loan_date + 2 + skewed(i, 'days', 45)), NULL) AS return_date,
    skewed(i, 'renewals', 4) AS renewals
FROM range(1, 2001) t(i) JOIN members ON member_id = 1 + skewed(i, 'member', 235)
ORDER BY i;

CREATE TABLE fines AS
SELECT (row_number() OVER (ORDER BY loan_id))::INTEGER AS fine_id, loan_id,
    if(return_date > due_date, 'late return', pick(loan_id, 'reason', ['damage', 'missing disc'])) AS reason,
    (1 + skewed(loan_id, 'amount', 4000) / 100)::DECIMAL(6, 2) AS amount, return_date AS issue_date,
    pick(loan_id, 'status', ['paid', 'paid', 'paid', 'unpaid', 'waived']) AS status
FROM loans
WHERE return_date > due_date OR (return_date IS NOT NULL AND roll(loan_id, 'fined', 12) = 0)
ORDER BY loan_id;
