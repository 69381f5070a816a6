-- Fills a shop's database in memory, indexes and updates it, and reports on it.
PRAGMA temp_store = MEMORY;
PRAGMA foreign_keys = ON;
CREATE TABLE customer (id INTEGER PRIMARY KEY, name TEXT UNIQUE, city TEXT, spent INTEGER DEFAULT 0);
CREATE TABLE product (id INTEGER PRIMARY KEY, kind INTEGER, cents INTEGER CHECK (cents > 0));
CREATE TABLE sale (id INTEGER PRIMARY KEY, customer INTEGER REFERENCES customer,
                   product INTEGER REFERENCES product, quantity INTEGER, day TEXT);
CREATE INDEX sale_by_customer ON sale (customer, day);
CREATE TRIGGER charge AFTER INSERT ON sale BEGIN
  UPDATE customer SET spent = spent + new.quantity * (SELECT cents FROM product WHERE id = new.product)
  WHERE id = new.customer;
END;

CREATE TABLE seeded AS
  WITH RECURSIVE draw (n, r) AS (SELECT 0, 12345 UNION ALL SELECT n + 1, r * 48271 % 2147483647 FROM draw LIMIT 5900)
  SELECT * FROM draw;
BEGIN;
INSERT INTO customer (id, name, city) SELECT n, printf('c%x', r), 'city ' || (r % 60) FROM seeded WHERE n < 2000;
INSERT INTO product SELECT n, r % 25, 100 + r % 9000 FROM seeded WHERE n < 500;
INSERT INTO sale
  SELECT n, r % 2000, r / 2000 % 500, 1 + r % 7, date('2020-01-01', (r % 731) || ' days') FROM seeded;
COMMIT;
CREATE INDEX sale_by_product ON sale (product);
ANALYZE;

SELECT city, count(*), sum(quantity * cents) AS revenue
  FROM sale JOIN customer c ON c.id = customer JOIN product p ON p.id = product
  GROUP BY city ORDER BY revenue DESC;
SELECT substr(day, 1, 7) AS month, count(DISTINCT customer), sum(sum(quantity)) OVER (ORDER BY substr(day, 1, 7))
  FROM sale GROUP BY month;
SELECT * FROM (SELECT city, name, rank() OVER (PARTITION BY city ORDER BY spent DESC) AS place FROM customer)
  WHERE place <= 2;
SELECT a.product, b.product, count(*) AS together
  FROM sale a JOIN sale b ON a.customer = b.customer AND a.product < b.product
  GROUP BY 1, 2 ORDER BY together DESC, 1, 2 LIMIT 20;
SELECT count(*) FROM customer c
  WHERE name LIKE '%a%' AND NOT EXISTS (SELECT 1 FROM sale WHERE customer = c.id AND day > '2021-09');

UPDATE sale SET quantity = quantity + 1 WHERE product IN (SELECT id FROM product WHERE kind < 8);
DELETE FROM sale WHERE day < '2020-06';
SELECT json_group_object(kind, sold)
  FROM (SELECT kind, sum(quantity) AS sold FROM sale JOIN product p ON p.id = product GROUP BY kind);
PRAGMA integrity_check;
