CREATE TABLE stock (sku text PRIMARY KEY, qty integer NOT NULL);
CREATE TABLE orders (id text PRIMARY KEY, total numeric NOT NULL, payment text NOT NULL, approved_by text NOT NULL);

INSERT INTO stock VALUES ('teapot', 10);
