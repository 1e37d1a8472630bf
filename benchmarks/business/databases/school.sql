CREATE TABLE Teachers AS
SELECT i::INTEGER AS TeacherID, person(i + 400) AS TeacherName,
    ['Mathematics', 'Science', 'Humanities', 'Languages', 'Arts'][1 + i % 5] AS Department,
    pick(i, 'degree', ['Bachelor', 'Master', 'Master', 'PhD']) AS Degree, 42000 + (i * 17 % 41)::INTEGER * 900 AS Salary,
    DATE '2023-01-09' + (i * 29 % 53 * 20)::INTEGER AS HireDate, if(i > 5, 1 + skewed(i, 'mentor', 5), NULL) AS MentorID
FROM range(1, 25) t(i);

CREATE TABLE Students AS
SELECT i::INTEGER AS StudentID, given_name(i) AS FirstName, family_name(i) AS LastName,
    pick(i, 'gender', ['Female', 'Male']) AS Gender, 17 + skewed(i, 'age', 15) AS Age,
    ['Bristol', 'Leeds', 'Oxford', 'Cardiff', 'Glasgow'][1 + skewed(i, 'city', 5)] AS City,
    pick(i, 'major', ['Engineering', 'Business', 'Nursing', 'Law', 'Design']) AS Major,
    if(i % 17 > 0, (2 + i * 59 % 199 / 100)::DECIMAL(3, 2), NULL) AS GPA, roll(i, 'scholarship', 4) = 0 AS HasScholarship,
    if(roll(i, 'phone', 7) > 0, '555-' || (1000 + i * 7), NULL) AS Phone,
    DATE '2023-01-09' + (i * 6)::INTEGER AS AdmissionDate
FROM range(1, 199) t(i);

CREATE TABLE Courses AS
SELECT i::INTEGER AS CourseID,
    ['Algebra', 'Biology', 'Philosophy', 'Latin', 'Painting', 'Calculus', 'Chemistry', 'Geography', 'Italian', 'Sculpture',
        'Statistics', 'Physics', 'Economics', 'Mandarin', 'Photography', 'Geometry', 'Astronomy', 'Ethics', 'Arabic',
        'Drama', 'Logic', 'Genetics', 'World History', 'Creative Writing', 'Music Theory', 'Number Theory', 'Geology',
        'Sociology'][i] AS CourseName,
    ['Beginner', 'Intermediate', 'Advanced'][1 + i % 3] AS Level, 2 + roll(i, 'credits', 4) AS Credits,
    300 + (i * 11 % 29)::INTEGER * 25 AS Fee, 20 + (i * 7 % 31)::INTEGER AS Capacity,
    if(i = 27, NULL, 1 + (i - 1)::INTEGER % 20) AS TeacherID
FROM range(1, 29) t(i);

CREATE TABLE Enrolments AS
SELECT (row_number() OVER (ORDER BY k))::INTEGER AS EnrolmentID, StudentID, CourseID,
    AdmissionDate + roll(k, 'day', DATE '2026-12-15' - AdmissionDate) AS EnrolmentDate,
    pick(k, 'term', ['Autumn', 'Spring', 'Summer']) AS Term,
    pick(k, 'status', ['completed', 'completed', 'completed', 'in progress', 'withdrawn']) AS Status,
    if(Status = 'completed', 100 - skewed(k, 'grade', 65), NULL) AS Grade, skewed(k, 'absences', 12) AS Absences
FROM (SELECT *, StudentID * 100 + CourseID AS k FROM Students, Courses)
WHERE StudentID % 31 > 0 AND CourseID < 27 AND roll(k, 'taken', 120) < 40 - CourseID
ORDER BY k;

CREATE TABLE TuitionPayments AS
SELECT i::INTEGER AS PaymentID, StudentID,
    AdmissionDate + roll(i, 'day', DATE '2026-12-31' - AdmissionDate) AS PaymentDate,
    200 + (i * 613 % 2803)::INTEGER AS Amount,
    pick(i, 'method', ['bank transfer', 'bank transfer', 'credit card', 'cash', 'cheque']) AS PaymentMethod
FROM range(1, 801) t(i) JOIN Students ON StudentID = 1 + skewed(i, 'student', 198)
ORDER BY i;
