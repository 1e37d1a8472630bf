"""Three unrelated packs. Each verified query has model-written paraphrases, with their arguments, and near misses."""


def keys(**tables):
    return {name: {"primaryKey": ["id"], "foreignKeys": foreign} for name, foreign in tables.items()}


SHOP = {
    "files": {
        "customers": "id,name,country\n1,Ann Lee,Peru\n2,O'Neil; --,Chile\n3,Bo Sun,Peru\n4,Cy Dahl,USA\n",
        "products": "id,name,category,price\n1,Hammer,Tool,9\n2,Kite,Toy,20\n3,Saw,Tool,30\n",
        "orders": """id,customer_id,product_id,ordered_on,amount,status
1,1,1,2030-03-04,10,cancelled
2,1,2,2031-03-01,20,open
3,2,3,2031-03-31,40,open
4,3,1,2031-04-01,80,cancelled
""",
    },
    "tables": keys(customers={}, products={}, orders={"customer_id": "customers.id", "product_id": "products.id"}),
    "semantics": {
        "tables": {"products": {"synonyms": ["sku"], "columns": {"price": {"description": "In soles, with tax"}}}},
        "metrics": {"revenue": {"table": "orders", "sql": "sum(amount)", "synonyms": ["sales", "turnover"]}},
        "segments": {"big_orders": {"table": "orders", "where": "amount > 30", "synonyms": ["bulk"]}},
    },
    "queries": {
        "Who are our top {n} customers by revenue in {country}?": (
            "SELECT c.name FROM customers c JOIN orders o ON o.customer_id = c.id WHERE c.country = $country "
            "GROUP BY 1 ORDER BY sum(amount) DESC LIMIT $n",
            {
                "Who are our top 5 customers by revenue in Peru?": (5, "Peru"),
                "top 3 customers in chile by sales": (3, "Chile"),
                "In Peru, which two customers have the highest revenue?": (2, "Peru"),
                "Show me the 10 best customers from Peru by turnover": (10, "Peru"),
                "peru top 5 customers revenue": (5, "Peru"),
                "top 5 custmers by revenue in the US": (5, "USA"),
                "Which 4 clients in Chile brought in the most revenue?": (4, "Chile"),
                "our 5 biggest customers in Peru by total sales, please": (5, "Peru"),
                "Rank Peru's customers by revenue and keep the first five": (5, "Peru"),
            },
            [
                "Who are our bottom 5 customers by revenue in Peru?",
                "Who are our top 5 customers by revenue not in Peru?",
                "Who are our top 5 customers by revenue outside Peru?",
                "Who are our top 5 customers by revenue in Peru in 2031?",
                "Who are our top 5 customers by revenue in Peru last month?",
                "Who are our top 5 customers by revenue in Peru and Chile?",
                "Who are our top 5 customers by revenue in Narnia?",
                "Who are our top 5 customers by revenue?",
                "Who are our top customers by revenue in Peru?",
                "Who are our top 5% customers by revenue in Peru?",
                "Who are our top 5 customers by average revenue in Peru?",
                "Who are our top 5 new customers by revenue in Peru?",
                "Who are our top 5 products by revenue in Peru?",
                "top 5 customers by revenue in Peru per category",
                "2031 top customers by revenue in Peru",
                "top 5 noncustomers by revenue in Peru",
            ],
        ),
        "What was revenue by month in {year}?": (
            "SELECT month(ordered_on), sum(amount) FROM orders WHERE year(ordered_on) = $year GROUP BY 1 ORDER BY 1",
            {
                "monthly revenue 2031": (2031,),
                "2030 sales per month": (2030,),
                "For 2031, give me total turnover for each month": (2031,),
                "How much revenue did we make each month in 2031?": (2031,),
                "revenue in 2031 broken down by month": (2031,),
                "by month, revnue for 2030": (2030,),
                "How did sales develop over the months of 2031?": (2031,),
            },
            [
                "What was revenue by quarter in 2031?",
                "What was revenue in 2031?",
                "What was revenue by month before 2031?",
                "What was revenue by month since 2031?",
                "What was revenue by month in Q1 2031?",
                "What was revenue by month and country in 2031?",
                "What was average revenue by month in 2031?",
                "What was revenue growth by month in 2031?",
                "What was revenue by month in 2031 from big orders?",
                "revenue by month from 2031",
            ],
        ),
        "How many big orders were there since {day}?": (
            "SELECT count(*) FROM orders WHERE amount > 30 AND ordered_on >= $day",
            {
                "number of bulk orders since March 2031": ("2031-03-01",),
                "Since 2031-04-01, how many orders were big?": ("2031-04-01",),
                "big order count since 2031": ("2031-01-01",),
                "count big orders on or after 5 March 2031": ("2031-03-05",),
            },
            [
                "How many big orders were there before March 2031?",
                "How many big orders were there in March 2031?",
                "How many orders were there since March 2031?",
                "How many small orders were there since March 2031?",
                "Which big orders were there since March 2031?",
                "How many orders were not big since March 2031?",
            ],
        ),
        "Which products have a price over 15?": (
            "SELECT name FROM products WHERE price > 15",
            {
                "products with price above 15": (),
                "list the skus whose price is more than $15": (),
                "products price > fifteen": (),
                "What products cost more than 15?": (),
            },
            [
                "Which products have a price over 16?",
                "Which products have a price under 15?",
                "Which products have a price of at least 15?",
                "Which products have a price of 15?",
                "Which products have a price over -15?",
                "Which products have a price over 15k?",
                "Which products have a price over 15 euros?",
                "Which products don't have a price over 15?",
                "Which Tool products have a price over 15?",
            ],
        ),
        "Which customers in Peru have no orders?": (
            "SELECT name FROM customers WHERE country = 'Peru' AND id NOT IN (SELECT customer_id FROM orders)",
            {
                "customers in peru without orders": (),
                "Peru customers who don't have any orders": (),
                "list all customers from Peru that never placed an order": (),
            },
            [
                "Which customers in Peru have orders?",
                "Which customers in Chile have no orders?",
                "Which customers have no orders in Peru?",
                "Which customers not in Peru have orders?",
                "Which orders in Peru have no customers?",
                "Which customers in Peru have no cancelled orders?",
            ],
        ),
        "What did {customer} spend last month?": (
            "SELECT sum(amount) FROM orders, customers c WHERE c.id = customer_id AND c.name = $customer "
            "AND date_trunc('month', ordered_on) = date_trunc('month', current_date - INTERVAL 1 MONTH)",
            {
                "what did O'Neil; -- spend last month": ("O'Neil; --",),
                "ann lee spent previous month": ("Ann Lee",),
            },
            [
                "What did Ann Lee spend this month?",
                "What did Ann Lee spend last year?",
                "What did Ann Leeds spend last month?",
                "What did Ann Lee earn last month?",
            ],
        ),
    },
}

AIRLINE = {
    "files": {
        "airports": "id,city\n1,Oslo\n2,Rome\n3,New York\n4,York\n",
        "pilots": "id,name,trainer_id\n1,Ida,\n2,Jon,1\n3,Kay,1\n",
        "flights": """id,origin,destination,pilot_id,flown_on,delay
1,1,2,1,2031-01-05,0
2,1,2,2,2031-02-06,45
3,2,1,2,2031-02-28,10
4,3,4,3,2031-03-01,5
""",
    },
    "tables": keys(
        airports={},
        pilots={"trainer_id": "pilots.id"},
        flights={"origin": "airports.id", "destination": "airports.id", "pilot_id": "pilots.id"},
    ),
    "semantics": {"tables": {"flights": {"columns": {"delay": {"synonyms": ["lateness"]}}}}},
    "queries": {
        "How many flights from {start} to {end}?": (
            "SELECT count(*) FROM flights, airports a, airports b WHERE a.id = origin AND b.id = destination "
            "AND a.city = $start AND b.city = $end",
            {
                "number of flights from Oslo to Rome": ("Oslo", "Rome"),
                "How many flights are there to Oslo from Rome?": ("Rome", "Oslo"),
                "flight count from new york to york": ("New York", "York"),
                "From Rome to Oslo, total flights?": ("Rome", "Oslo"),
                "How many flights go from Oslo to Rome?": ("Oslo", "Rome"),
            },
            [
                "How many flights from Oslo?",
                "How many flights between Oslo and Rome?",
                "How many flights from Oslo or to Rome?",
                "How many flights from Oslo to Rome via York?",
                "How many flights from Oslo not to Rome?",
                "How many pilots from Oslo to Rome?",
                "How many flights per day from Oslo to Rome?",
            ],
        ),
        "What is the average delay per pilot between {first} and {last}?": (
            "SELECT pilot_id, avg(delay) FROM flights WHERE flown_on BETWEEN $first AND $last GROUP BY 1 ORDER BY 1",
            {
                "mean lateness per pilot between January 2031 and February 2031": ("2031-01-01", "2031-02-28"),
                "avg delay between 2031-01-05 and 2031-02-06 per pilot": ("2031-01-05", "2031-02-06"),
                "per pilot, average delays between 2030 and 2031": ("2030-01-01", "2031-12-31"),
            },
            [
                "What is the median delay per pilot between 2030 and 2031?",
                "What is the total delay per pilot between 2030 and 2031?",
                "What is the average delay per airport between 2030 and 2031?",
                "What is the average delay between 2030 and 2031?",
                "What is the average delay per pilot in 2030 and 2031?",
            ],
        ),
        "Which pilots did {name} train?": (
            "SELECT p.name FROM pilots p JOIN pilots t ON t.id = p.trainer_id WHERE t.name = $name",
            {"pilots trained by Ida": ("Ida",), "list the pilots that Jon trains": ("Jon",)},
            ["Which pilots trained Ida?", "Which pilots did Ida not train?", "Which pilots did Ida fire?"],
        ),
        "Which pilot has the most flights?": (
            "SELECT pilot_id FROM flights GROUP BY 1 ORDER BY count(*) DESC LIMIT 1",
            {
                "top pilot by number of flights": (),
                "Who is the pilot with the highest flight count?": (),
                "pilot with most flihgts": (),
                "Which pilot flew most often?": (),
            },
            [
                "Which pilot has the fewest flights?",
                "Which pilot has the second most flights?",
                "Which flight has the most pilots?",
                "Which 3 pilots have the most flights?",
                "Which pilot has the most flights to Rome?",
                "Which pilot has the most recent flights?",
            ],
        ),
    },
}

SCHOOL = {
    "files": {
        "students": "id,name,grade,age,state\n1,Lea,A,11,IN\n2,Max,B,12,OR\n3,Noa,A,14,IN\n",
        "courses": "id,title,subject,fee\n1,Optics,Science,40\n2,Sonnets,Language,25\n3,Acids,Science,60\n",
        "enrolments": """id,student_id,course_id,joined_on,score
1,1,1,2031-01-09,70
2,1,2,2031-02-01,90
3,2,1,2031-02-02,55
""",
    },
    "tables": keys(students={}, courses={}, enrolments={"student_id": "students.id", "course_id": "courses.id"}),
    "semantics": {"tables": {"enrolments": {"synonyms": ["signup"]}}},
    "queries": {
        "How many students are there?": (
            "SELECT count(*) FROM students",
            {
                "student count": (),
                "total number of pupils": (),
                "how many students do we have": (),
                "# of students": (),
            },
            [
                "how many students are there in or",
                "How many students are there in IN?",
                "How many students are there in each grade?",
                "How many students are absent?",
                "How many former students are there?",
                "How many courses are there?",
                "Why are there students?",
            ],
        ),
        "What is the average fee of {subject} courses?": (
            "SELECT avg(fee) FROM courses WHERE lower(subject) = lower($subject)",
            {
                "average science course fee": ("Science",),
                "For Language, what's the mean fee of our courses?": ("Language",),
                "avg fees for courses in science": ("Science",),
                "What do Science courses charge on average?": ("Science",),
            },
            [
                "What is the highest fee of Science courses?",
                "What is the fee of Science courses?",
                "What is the average fee of non-Science courses?",
                "What is the average fee of Optics courses?",
                "What is the average score of Science courses?",
            ],
        ),
        "Which students have an age over {low} and a score under {high}?": (
            "SELECT name FROM students s JOIN enrolments ON student_id = s.id WHERE age > $low AND score < $high",
            {
                "students with age above 11 and score below 60.5": (11, 60.5),
                "students, age > 10, score < 80": (10, 80),
                "students with a score under 60 and an age over 11": (11, 60),
            },
            [
                "Which students have an age under 11 and a score over 60?",
                "Which students have an age over 11 or a score under 60?",
                "Which students have a score over 11 and an age under 60?",
                "Which students have an age over 11?",
            ],
        ),
        "How many enrolments per course in {month}?": (
            "SELECT course_id, count(*) FROM enrolments WHERE date_trunc('month', joined_on) = $month GROUP BY 1",
            {
                "signups count by course for Feb 2031": ("2031-02-01",),
                "number of enrolments in January 2031 in each course": ("2031-01-01",),
                "In 2031-02, how many signups did each course get?": ("2031-02-01",),
            },
            [
                "How many courses per enrolment in February 2031?",
                "How many enrolments per course in 2031?",
                "How many enrolments per course on 2 February 2031?",
                "How many enrolments per student in February 2031?",
                "How many enrolments per course until February 2031?",
            ],
        ),
        "How many enrolments in the last {n} days?": (
            "SELECT count(*) FROM enrolments WHERE joined_on > current_date - $n",
            {"number of signups in the last 30 days": (30,), "enrolment count, previous 7 days": (7,)},
            ["How many enrolments in the last 30 weeks?", "How many enrolments in the next 30 days?"],
        ),
    },
}
PACKS = {"shop": SHOP, "airline": AIRLINE, "school": SCHOOL}
