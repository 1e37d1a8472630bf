select range as id, 'Customer ' || range as name, ['North', 'South', 'L''Est', null][1 + range % 4] as region
from range(12)
